--- Buffers of the plugin's own. None has a swap file or an undo file.
local M = {}

---@param name string
---@return integer buf
---@return boolean is_new
function M.named(name)
  name = "neuron://" .. name
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_get_name(buf) == name then
      if vim.api.nvim_buf_is_loaded(buf) then
        return buf, false
      end
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].undofile = false
  vim.api.nvim_buf_set_name(buf, name)
  return buf, true
end

--- Fills a buffer that the person cannot edit.
---@param buf integer
---@param lines string[]
function M.show(buf, lines)
  vim.bo[buf].modifiable, vim.bo[buf].undolevels = true, -1
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].modifiable = false
end

local PAINT = vim.api.nvim_create_namespace("neuron.paint")

---@class neuron.Row
---@field [1] string
---@field [2]? string Its highlight group.
---@field [string] any

--- As `show`, a row to a line.
---@param buf integer
---@param rows neuron.Row[]
function M.paint(buf, rows)
  M.show(
    buf,
    vim.tbl_map(function(row)
      return (row[1]:gsub("\n", "^J"))
    end, rows)
  )
  vim.api.nvim_buf_clear_namespace(buf, PAINT, 0, -1)
  for line, row in ipairs(rows) do
    if row[2] then
      vim.api.nvim_buf_set_extmark(buf, PAINT, line - 1, 0, { end_row = line, hl_group = row[2], strict = false })
    end
  end
end

--- For a window of the plugin's own.
---@param win integer
---@param title string
function M.furnish(win, title)
  local options = vim.wo[win][0]
  options.number, options.relativenumber, options.list, options.spell = false, false, false, false
  options.signcolumn, options.foldcolumn, options.winfixwidth = "no", "0", true
  options.wrap, options.linebreak, options.breakindent = true, true, true
  options.statusline = title
end

return M
