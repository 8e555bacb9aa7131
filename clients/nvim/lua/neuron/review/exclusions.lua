--- The files and hunks that the person has left out of a turn. They are kept until it is accepted or rejected.
local kept = require("neuron.kept")
local rpc = require("neuron.rpc")
local session = require("neuron.session")
local task = require("neuron.task")

local M = {}

local MARKS = vim.api.nvim_create_namespace("neuron.excluded")

---@class neuron.Hunk
---@field number integer
---@field old integer[] Its first and last line.
---@field new integer[]

---@alias neuron.Exclusions table<string, { whole?: true, hunks?: neuron.Hunk[] }>

---@param turn neuron.Turn
---@return string[]
local function key_of(turn)
  return { "excluded", session.bound().project, turn.id, turn.started }
end

---@param turn neuron.Turn
---@return neuron.Exclusions
function M.of(turn)
  return kept.read(key_of(turn))
end

---@param turn neuron.Turn
function M.forget(turn)
  kept.write(key_of(turn), {})
end

--- The hunk at a line, as the daemon counts them.
---@async
---@param turn neuron.Turn
---@param path neuron.Bytes
---@param side "old"|"new"
---@param line integer
---@return neuron.Hunk
local function hunk_at(turn, path, side, line)
  local snapshot = session.call("review.open", { scope = { of = "turn", turn = turn.id, revision = 1 } }).snapshot
  local page, pieces, number = {}, {}, 0
  repeat
    page = session.call("review.diff", { snapshot = snapshot, path = path, cursor = page.next })
    table.insert(pieces, rpc.text(page.text))
  until not page.next
  for old, old_count, new, new_count in table.concat(pieces):gmatch("\n@@ %-(%d+),?(%d*) %+(%d+),?(%d*) @@") do
    number = number + 1
    local function range(start, count)
      return { tonumber(start), start + math.max(tonumber(count) or 1, 1) - 1 }
    end
    local hunk = { number = number, old = range(old, old_count), new = range(new, new_count) }
    if hunk[side][1] <= line and line <= hunk[side][2] then
      return hunk
    end
  end
  return task.fail("the cursor is not in a hunk") --[[@as neuron.Hunk]]
end

--- Leaves out the hunk at a line of one side, or without a side the whole file; or takes that back.
---@async
---@param turn neuron.Turn
---@param change { path: neuron.Bytes, kind: string }
---@param side? "old"|"new"
---@param line integer
function M.toggle(turn, change, side, line)
  local hunk = side and change.kind == "modify" and hunk_at(turn, change.path, side, line)
  local all, path = M.of(turn), rpc.text(change.path)
  local own = all[path] or {}
  if hunk then
    local others = vim.tbl_filter(function(other)
      return other.number ~= hunk.number
    end, own.hunks or {})
    others[#others + 1] = #others == #(own.hunks or {}) and hunk or nil
    all[path] = others[1] and { hunks = others } or nil
  else
    all[path] = not own.whole and { whole = true } or nil
  end
  kept.write(key_of(turn), all)
end

--- Adds the turn's exclusions to a request with the verb `accept`, or to the parameters of `turn.instruct`.
---@param turn neuron.Turn
---@param request table
---@return table
function M.add_to(turn, request)
  local paths, hunks = {}, {}
  for path, own in vim.spairs(M.of(turn)) do
    if own.whole then
      table.insert(paths, rpc.bytes(path))
    end
    for _, hunk in ipairs(own.hunks or {}) do
      table.insert(hunks, { path = rpc.bytes(path), number = hunk.number })
    end
  end
  return vim.tbl_extend("error", request, { exclude = paths[1] and paths, exclude_hunks = hunks[1] and hunks })
end

--- In the buffer that shows the turn's side.
---@param turn neuron.Turn
---@param path string
---@param buf integer
function M.mark(turn, path, buf)
  vim.api.nvim_buf_clear_namespace(buf, MARKS, 0, -1)
  local own, count = M.of(turn)[path] or {}, vim.api.nvim_buf_line_count(buf)
  for _, hunk in ipairs(own.whole and { { new = { 1, count } } } or own.hunks or {}) do
    vim.api.nvim_buf_set_extmark(buf, MARKS, math.max(0, math.min(hunk.new[1], count) - 1), 0, {
      end_row = hunk.new[2],
      strict = false,
      hl_group = "DiagnosticDeprecated",
      virt_text = { { "excluded", "DiagnosticWarn" } },
    })
  end
end

return M
