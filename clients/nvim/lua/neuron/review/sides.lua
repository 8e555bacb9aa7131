--- The two buffers in which one file of a turn is compared.
local rpc = require("neuron.rpc")
local scratch = require("neuron.scratch")
local session = require("neuron.session")
local status = require("neuron.status")
local task = require("neuron.task")

local M = {}

local LARGEST = 8 * 1024 * 1024

---@class neuron.Side
---@field buf integer
---@field title string

---@class neuron.Conflict
---@field path neuron.Bytes
---@field seen string The exact text of the person's that it was made from.
---@field buf integer The resolution.
---@field is_text boolean

---@param text string
---@return string[] lines
---@return { crlf: boolean, final_newline: boolean } format
local function split(text)
  if text:find("%z") or #text > LARGEST then
    return { ("(%d bytes that are not shown as text)"):format(#text) }, { crlf = false, final_newline = true }
  end
  local crlf = text:find("\r\n") ~= nil and not ("x" .. text):find("[^\r]\n")
  local lines = vim.split(text, crlf and "\r\n" or "\n", { plain = true })
  local final_newline = #lines > 1 and lines[#lines] == ""
  return vim.list_slice(lines, 1, #lines - (final_newline and 1 or 0)), { crlf = crlf, final_newline = final_newline }
end

--- Only its colours: a file type would bring language servers and the like.
---@param buf integer
---@param path string
local function colour(buf, path)
  vim.bo[buf].syntax = vim.filetype.match({ filename = path }) or ""
end

---@param name string
---@param path string
---@param text? string
---@param title string
---@return neuron.Side
local function fixed(name, path, text, title)
  local buf, lines, format = scratch.named("review/" .. name), split(text or "")
  scratch.show(buf, lines)
  colour(buf, path)
  local notes = (format.crlf and ", CRLF" or "")
    .. (text and text ~= "" and not format.final_newline and ", no final newline" or "")
  return { buf = buf, title = ("%s: %s%s"):format(title, path, text and notes or " (not there)") }
end

---@async
---@param rev string
---@param path neuron.Bytes
---@return string?
local function content(rev, path)
  local ok, problem, data = pcall(session.call, "cat", { rev = rev, path = path })
  if not ok and problem.code ~= "not_found" and problem.code ~= "usage" then
    error(problem, 0)
  end
  return ok and data or nil
end

--- It is filled again only when there is something else to resolve, and then `u` brings back what it held.
---@param turn neuron.Turn
---@param document table
---@return integer
local function resolution_buffer(turn, document)
  local path, text = rpc.text(document.path), rpc.text(document.resolved or document.marked or document.theirs or "")
  local buf, is_new = scratch.named(("resolve/%s%s/%s"):format(turn.id, session.bound().project, path))
  local origin = document.seen .. vim.fn.sha256(vim.base64.encode(text))
  if is_new then
    vim.bo[buf].buftype = "acwrite"
    colour(buf, path)
    vim.api.nvim_create_autocmd("BufWriteCmd", { buffer = buf, command = "NeuronReview approve" })
  end
  if vim.b[buf].neuron_origin ~= origin then
    local lines, format = split(text)
    vim.api.nvim_buf_call(buf, function()
      vim.cmd("let &g:undolevels = &g:undolevels")
    end)
    vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    vim.bo[buf].fileformat, vim.bo[buf].endofline = format.crlf and "dos" or "unix", format.final_newline
    vim.b[buf].neuron_origin, vim.bo[buf].modified = origin, false
  end
  return buf
end

---@param document table The reply to `turn.conflict`.
---@return boolean
local function has_conflict(document)
  return vim.iter(document.regions or {}):any(function(region)
    return region.kind == "conflict"
  end)
end

---@async
---@param turn neuron.Turn
---@param change { path: neuron.Bytes, from?: neuron.Bytes }
---@return neuron.Side left
---@return neuron.Side right
---@return neuron.Conflict?
function M.of(turn, change)
  local path = rpc.text(change.path)
  local is_conflict = vim.list_contains(status.conflicts(turn), path)
  if (turn.state == "held" or turn.state == "draft") and turn.phase ~= "continued" then
    local ok, document = pcall(session.call, "turn.conflict", { turn = turn.id, path = change.path })
    -- Typing may have made a conflict since the turn was last merged.
    local is_new = ok and document.unsaved and has_conflict(document)
    if ok and (is_conflict or document.resolved or is_new) then
      local buf = resolution_buffer(turn, document)
      local mine = fixed(
        "before",
        path,
        document.mine and rpc.text(document.mine),
        document.unsaved and "Yours, unsaved" or "Yours"
      )
      local title = document.resolved and "Approved resolution" or "Resolution, which :w approves"
      if document.unmergeable then
        title = title .. "; mine or theirs takes that side's whole file"
      end
      return mine,
        { buf = buf, title = title },
        { path = change.path, seen = document.seen, buf = buf, is_text = document.marked ~= nil }
    end
  end
  local old, new = content(turn.id .. ".base", change.from or change.path), content(turn.id .. ".result", change.path)
  return fixed("before", rpc.text(change.from or change.path), old, "Before"), fixed("after", path, new, turn.id), nil
end

--- The exact bytes that the person has chosen.
---@param conflict neuron.Conflict
---@return string
function M.resolution(conflict)
  if not conflict.is_text then
    task.fail("this is not text; use :NeuronReview mine or :NeuronReview theirs")
  end
  local options, lines = vim.bo[conflict.buf], vim.api.nvim_buf_get_lines(conflict.buf, 0, -1, true)
  for number, line in ipairs(lines) do
    if line:find("<<<<<<< mine$") or line == "||||||| base" or line == ">>>>>>> theirs" then
      task.fail(("line %d still has a conflict marker"):format(number))
    end
  end
  local ending = options.fileformat == "dos" and "\r\n" or "\n"
  return require("neuron.buffers").is_empty(conflict.buf) and ""
    or table.concat(lines, ending) .. (options.endofline and ending or "")
end

return M
