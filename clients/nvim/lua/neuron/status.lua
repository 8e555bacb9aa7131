--- How the project stands: for the status line, and told once when something needs the person.
local rpc = require("neuron.rpc")
local session = require("neuron.session")
local task = require("neuron.task")

local M = {}

---@alias neuron.Warning { code: string, message: string, paths?: neuron.Bytes[] }

---@class neuron.Turn
---@field id string
---@field thread string
---@field state string
---@field phase string
---@field message string
---@field started string
---@field answer? string
---@field answers? string
---@field operation? string
---@field tested boolean
---@field changes { path: neuron.Bytes, kind: string, from?: neuron.Bytes }[]
---@field reasons { code: string, path?: neuron.Bytes }[]
---@field warnings? neuron.Warning[]
---@field revisions table[]
---@field unsaved? neuron.Bytes[]
---@field whole_files? { path: neuron.Bytes, cause: string, taken?: "mine"|"theirs" }[]

local PHASES = {
  running = "working",
  capturing = "working",
  merging = "working",
  applying = "working",
  waiting_for_editor = "ready, waiting for editor",
  waiting_for_save = "conflict",
}

--- The bound thread, as `threads.list` gives it.
---@type { state: string, turn?: neuron.Turn, queued: table[], provider?: string, failure?: neuron.Error }?
M.thread = nil

--- Each is called when that has been read again.
---@type table<string, fun()>
M.listeners = {}

---@type table<string, true>
local told = {}

---@param turn neuron.Turn
---@return string
function M.phase(turn)
  return PHASES[turn.phase] or (turn.phase:gsub("_", " "))
end

---@param turn neuron.Turn
---@return string[]
function M.conflicts(turn)
  local paths = {}
  for _, reason in ipairs(turn.reasons) do
    if reason.code == "conflict" and reason.path then
      table.insert(paths, rpc.text(reason.path))
    end
  end
  return paths
end

--- What to tell the person who has just taken one side's whole file at `path`; nil if they have not.
---@param turn neuron.Turn
---@param path string
---@return string?
function M.whole_file(turn, path)
  for _, file in ipairs(turn.whole_files or {}) do
    if file.taken and rpc.text(file.path) == path then
      local effect = file.taken == "mine" and "your whole file is kept, without the turn's changes"
        or "the turn's whole file is taken, without your changes"
      return ("%s cannot be merged: %s"):format(path, effect)
    end
  end
end

---@return string
function M.line()
  local current, thread = session.current, M.thread
  if not current then
    return ""
  end
  local state = thread and (thread.state:gsub("_", " ")) or "idle"
  if not current.link then
    state = "disconnected"
  elseif not current.is_bound then
    state = "unbound"
  elseif not current.is_owner then
    state = "another editor has the project"
  elseif thread and thread.turn and (thread.turn.state == "running" or thread.turn.state == "held") then
    state = M.phase(thread.turn)
  end
  local queued = current.link and thread and thread.queued[1] and (", %d queued"):format(#thread.queued) or ""
  return vim.fn.strtrans(("neuron %s: %s%s"):format(current.thread, state, queued))
end

---@param key string
---@return boolean
local function is_new(key)
  local was_told = told[key]
  told[key] = true
  return not was_told
end

--- "a, b, c, d and 3 more".
---@param paths string[]
---@return string
local function several(paths)
  return table.concat(paths, ", ", 1, math.min(#paths, 4)) .. (#paths > 4 and (" and %d more"):format(#paths - 4) or "")
end

---@param subject { id: string, warnings?: neuron.Warning[] } A turn or an operation.
local function tell_warnings(subject)
  for _, warning in ipairs(subject.warnings or {}) do
    if is_new(subject.id .. " " .. warning.message) then
      local paths = warning.paths and " " .. several(vim.tbl_map(rpc.text, warning.paths)) or ""
      task.say(("%s: %s%s"):format(subject.id, warning.message, paths), vim.log.levels.WARN)
    end
  end
end

---@param turn neuron.Turn
local function tell_pending(turn)
  tell_warnings(turn)
  local conflicts, has_new = M.conflicts(turn), false
  for _, path in ipairs(conflicts) do
    has_new = is_new(turn.id .. " conflict " .. path) or has_new
  end
  if has_new then
    task.say(
      ("%s conflicts in %s; save, or :NeuronReview"):format(turn.id, table.concat(conflicts, ", ")),
      vim.log.levels.WARN
    )
  elseif
    not conflicts[1]
    and turn.phase == "waiting_for_review"
    and not turn.revisions[1]
    and is_new(turn.id .. " review")
  then
    task.say(("%s waits for review: :NeuronReview"):format(turn.id))
  end
end

--- "saved a, b; in buffers, not saved: c".
---@param operation table
---@return string
function M.outcomes(operation)
  local by_path, parts = {}, {}
  for _, buffer in ipairs(operation.buffers or {}) do
    by_path[rpc.text(buffer.path)] = buffer.outcome
  end
  local rest = operation.state == "committed" and "saved" or "remaining"
  for _, outcome in ipairs({ "unsaved", "unconfirmed", "saved", "remaining" }) do
    local paths = vim.tbl_filter(function(path)
      return (by_path[path] or rest) == outcome
    end, vim.tbl_map(rpc.text, operation.paths))
    parts[#parts + 1] = paths[1] and outcome .. " " .. several(paths) or nil
  end
  return table.concat(parts, "; ")
end

---@param operation table
local function tell_operation(operation)
  tell_warnings(operation)
  local subject = operation.turns[1] and operation.turns[1].turn or operation.id
  local outcomes = M.outcomes(operation)
  if operation.state == "recovery_required" and is_new(operation.id .. " torn") then
    task.say(("%s is partial, see :NeuronStatus: %s"):format(subject, outcomes), vim.log.levels.WARN)
  elseif operation.state == "committed" and is_new(operation.id) then
    local mark, verb = operation.turns[1], operation.verb
    if mark then
      verb = verb == "accept" and "applied" or mark.applied and "put back" or "taken back"
    end
    task.say(("%s %s%s"):format(subject, verb, outcomes ~= "" and ": " .. outcomes or ""))
  end
end

--- Operations that need recovery.
---@type table[]
M.recovery = {}

M.refresh = task.coalesced(function()
  local current = session.current
  if current and current.link then
    M.thread = vim.iter(session.call("threads.list").threads):find(function(thread)
      return thread.name == current.thread
    end)
    local status = session.call("status")
    M.recovery = status.recovery
    if current.is_owner then
      vim.tbl_map(tell_pending, status.pending)
      vim.tbl_map(tell_operation, status.recovery)
    end
    -- A provider that has gone, after its turn ended, is no event.
    if M.thread and M.thread.state == "running" and not (M.thread.turn and M.thread.turn.state == "running") then
      vim.defer_fn(M.refresh, 1000)
    end
  end
  vim.cmd("redrawstatus!")
  for _, listener in pairs(M.listeners) do
    listener()
  end
end)

local project

session.listeners.status = function(event)
  local current = session.current
  if current and current.project ~= project then
    project, told, M.thread = current.project, {}, nil
  end
  if event and current and current.is_owner then
    if event.kind == "operation" and event.state == "committed" then
      task.run(function()
        tell_operation((session.call("show", { id = event.id })))
      end)
    elseif event.kind == "turn" and event.phase == "draft" and is_new(event.id .. " draft") then
      task.say(("%s is a draft: :NeuronReview %s"):format(event.id, event.id))
    end
  end
  M.refresh()
end

return M
