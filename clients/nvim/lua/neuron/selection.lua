--- The one way in which unsaved text reaches an agent: the person sends it.
local buffers = require("neuron.buffers")

local M = {}

local BLOCK = "\22"
local KINDS = { v = "v", s = "v", V = "V", S = "V", [BLOCK] = BLOCK, ["\19"] = BLOCK }

---@param first integer
---@param last integer
---@param what string
---@param lines string[]
---@param project string
---@return string
local function quote(first, last, what, lines, project)
  local path, text = buffers.path(0), table.concat(lines, "\n")
  local name = path and (vim.fs.relpath(project, path) or path) or "a buffer without a file"
  local fence = "```"
  while text:find(fence, 1, true) do
    fence = fence .. "`"
  end
  local state = vim.bo.modified and "It has unsaved changes, so the file may differ" or "It is saved"
  local source = ("From %s, %s %d-%d of %d, at revision %d. %s:"):format(
    name,
    what,
    first,
    last,
    vim.fn.line("$"),
    vim.b.changedtick,
    state
  )
  return table.concat({ source, fence .. vim.bo.filetype, text, fence }, "\n")
end

--- The present selection, which ends. No register is touched.
---@param project string
---@return string?
function M.current(project)
  local kind = KINDS[vim.fn.mode()]
  if not kind then
    return nil
  end
  local from, to = vim.fn.getpos("v"), vim.fn.getpos(".")
  local first, last = math.min(from[2], to[2]), math.max(from[2], to[2])
  local lines = vim.fn.getregion(from, to, { type = kind })
  if kind == BLOCK and vim.fn.getcurpos()[5] == vim.v.maxcol then
    -- After `$`, a block goes to the end of each line.
    local widest = 1
    for line = first, last do
      widest = math.max(widest, vim.fn.virtcol({ line, "$" }) --[[@as integer]])
    end
    lines = vim.fn.getregion(from, to, { type = BLOCK .. widest })
  end
  vim.cmd("normal! \27")
  return quote(first, last, ({ v = "part of lines", V = "lines", [BLOCK] = "a block in lines" })[kind], lines, project)
end

--- A command's range, which is the last selection if it has that one's lines.
---@param first integer
---@param last integer
---@param project string
---@return string?
function M.range(first, last, project)
  if first == vim.fn.line("'<") and last == vim.fn.line("'>") and vim.fn.histget(":"):find("^'<,'>") then
    local view = vim.fn.winsaveview()
    vim.cmd("normal! gv")
    local selected = M.current(project)
    vim.fn.winrestview(view)
    return selected
  end
  return quote(first, last, "lines", vim.api.nvim_buf_get_lines(0, first - 1, last, true), project)
end

return M
