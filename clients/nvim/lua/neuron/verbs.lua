--- Undo, retry, cancel and recovery. What they write is told when the daemon announces it.
local rpc = require("neuron.rpc")
local session = require("neuron.session")
local status = require("neuron.status")
local task = require("neuron.task")

local M = {}

--- Why a plan, an operation or an approval wrote nothing.
---@param document table
---@return string
function M.refusal(document)
  local reasons = vim.tbl_map(function(reason)
    return reason.code .. (reason.path and " in " .. rpc.text(reason.path) or "")
  end, document.reasons)
  if document.refusal then
    return task.describe(document.refusal)
  end
  return reasons[1] and "nothing was written: " .. table.concat(reasons, ", ") or "there is nothing to do"
end

---@async
---@param request table
local function perform(request)
  local outcome = session.call("perform", { wish = request })
  if outcome.state ~= "committed" and outcome.state ~= "recovery_required" then
    task.fail(M.refusal(outcome))
  end
end

--- Merged with whatever has been typed or saved since.
---@async
---@param redo boolean
function M.undo(redo)
  perform({ verb = redo and "redo" or "undo", thread = session.ready().thread, merge = true })
end

---@async
---@param verb "finish"|"rollback"
function M.recover(verb)
  session.ready()
  local operation = session.call("status").recovery[1] or task.fail("nothing needs recovery")
  perform({ verb = verb, operation = assert(operation).id })
end

--- Merges the held turn again, or lets a thread that is stuck go on.
---@async
function M.retry()
  local name = session.ready().thread
  local held = vim.iter(session.call("status").pending):find(function(turn)
    return turn.thread == name and turn.state == "held"
  end)
  if not held then
    session.call("threads.resume", { thread = name, sender = session.sender() })
    return status.refresh()
  end
  local turn = session.call("turn.retry", { turn = held.id, sender = session.sender() })
  if turn.state == "held" then
    task.say(("%s: %s"):format(turn.id, status.phase(turn)))
  end
end

---@async
---@param id? string
function M.cancel(id)
  local cancelled = session.call("cancel", { thread = session.ready().thread, id = id })
  if cancelled.state ~= "draft" then
    task.say(cancelled.id .. " cancelled")
  end
end

return M
