--- Making the daemon's edits in a buffer, and saving it.
local buffers = require("neuron.buffers")

local M = {}

--- Beyond this many lines, they are replaced whole: that is faster, and loses the marks on them.
local MOST_KEPT = 1000

---@class neuron.LineEdit
---@field start integer
---@field end integer
---@field lines string[]

---@class neuron.BufferEdit
---@field path neuron.Bytes
---@field revision string
---@field edits neuron.LineEdit[]
---@field format { bom: boolean, crlf: boolean, final_newline: boolean }

--- In the current buffer.
local function close_undo_block()
  vim.cmd("let &g:undolevels = &g:undolevels")
end

---@param buf integer
---@param edits neuron.LineEdit[]
local function replace_lines(buf, edits)
  if edits[1] and buffers.is_empty(buf) then
    return vim.api.nvim_buf_set_lines(buf, 0, -1, true, edits[1].lines)
  end
  local room = MOST_KEPT
  for index = #edits, 1, -1 do
    local edit = edits[index]
    local paired = math.min(edit["end"] - edit.start, #edit.lines)
    paired = paired <= room and paired or 0
    room = room - paired
    if edit.start + paired < edit["end"] or paired < #edit.lines then
      vim.api.nvim_buf_set_lines(buf, edit.start + paired, edit["end"], true, vim.list_slice(edit.lines, paired + 1))
    end
    -- Unlike the API's functions, this leaves the marks and folds on a line.
    if paired > 0 then
      assert(vim.fn.setbufline(buf, edit.start + 1, vim.list_slice(edit.lines, 1, paired)) == 0)
    end
  end
end

--- As one undo block of its own.
---@param buf integer
---@param change neuron.BufferEdit
function M.make(buf, change)
  vim.api.nvim_buf_call(buf, close_undo_block)
  replace_lines(buf, change.edits)
  vim.api.nvim_buf_call(buf, close_undo_block)
  local format = change.format
  for name, value in pairs({
    bomb = format.bom,
    fileformat = format.crlf and "dos" or "unix",
    endofline = format.final_newline,
  }) do
    if vim.bo[buf][name] ~= value then
      vim.bo[buf][name] = value
      vim.bo[buf].modified = true
    end
  end
end

--- With the person's hooks, whose changes join the same undo block. The daemon has just seen that the file is as the
--- buffer was, so the editor need not ask about its time. If the file changes while the hooks run, it is not written.
---@param buf integer
---@return boolean saved
function M.save(buf)
  local options, before = vim.bo[buf], buffers.stamp(buf)
  local fixes = options.fixendofline
  options.fixendofline = fixes and options.endofline
  -- The hook that is defined last runs last, and an exception there stops the write.
  local guard = vim.api.nvim_create_autocmd("BufWritePre", {
    buffer = buf,
    command = ("if v:lua.require'neuron.buffers'.stamp(%d) !=# '%s' | throw 'saved' | endif"):format(buf, before),
  })
  vim.api.nvim_buf_call(buf, function()
    pcall(vim.api.nvim_command, "undojoin")
    pcall(vim.api.nvim_command, "silent keepalt write!")
    close_undo_block()
  end)
  pcall(vim.api.nvim_del_autocmd, guard)
  options.fixendofline = fixes
  if not options.modified or buffers.stamp(buf) == before then
    buffers.agrees(buf)
  end
  return not options.modified and buffers.stamp(buf) ~= before
end

--- Reads a clean buffer's file again.
---@param buf integer
function M.reload(buf)
  if vim.bo[buf].modified or buffers.stamp(buf) == "" then
    return
  end
  vim.api.nvim_buf_call(buf, function()
    local view = vim.fn.winsaveview()
    pcall(vim.api.nvim_command, "silent keepalt keepjumps edit")
    vim.fn.winrestview(view)
  end)
end

return M
