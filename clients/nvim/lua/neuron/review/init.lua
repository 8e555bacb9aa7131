--- Reviewing a turn in a tab page: its files, and two diff windows on scratch buffers.
local exclusions = require("neuron.review.exclusions")
local rpc = require("neuron.rpc")
local scratch = require("neuron.scratch")
local session = require("neuron.session")
local sides = require("neuron.review.sides")
local status = require("neuron.status")
local task = require("neuron.task")

local M = {}

local KEYS = { a = "accept", r = "reject", x = "exclude", q = "close", ["]f"] = "next", ["[f"] = "previous" }
local HELP = {
  "",
  "<CR> show   ]f [f  next, previous",
  "x    exclude this hunk or file",
  "a    accept   r reject   q close",
  ":w   approve a resolution",
}

---@class neuron.Review
---@field turn neuron.Turn
---@field index integer Of the change that is shown.
---@field list integer
---@field left integer
---@field right integer
---@field conflict? neuron.Conflict

---@type neuron.Review?
local review

---@return neuron.Review?
local function if_open()
  return review and vim.iter({ review.list, review.left, review.right }):all(vim.api.nvim_win_is_valid) and review
    or nil
end

---@return neuron.Review
local function opened()
  return if_open() or task.fail("no review is open; use :NeuronReview") --[[@as neuron.Review]]
end

---@param buf integer
local function map_keys(buf)
  for key, action in pairs(KEYS) do
    -- A resolution is edited with the usual keys.
    if vim.bo[buf].buftype ~= "acwrite" or #key > 1 then
      vim.keymap.set("n", key, ("<Cmd>NeuronReview %s<CR>"):format(action), { buffer = buf, nowait = true })
    end
  end
end

---@param own neuron.Review
local function list_files(own)
  local turn, notes = own.turn, vim.defaulttable(function()
    return {}
  end)
  for _, reason in ipairs(turn.reasons) do
    table.insert(notes[rpc.text(reason.path or "")], reason.code)
  end
  for _, file in ipairs(turn.whole_files or {}) do
    table.insert(notes[rpc.text(file.path)], "whole file")
  end
  local excluded = exclusions.of(turn)
  local rows = { { ("%s  %s"):format(turn.id, status.phase(turn)), "Title" } }
  for index, change in ipairs(turn.changes) do
    local path = rpc.text(change.path)
    vim.list_extend(
      notes[path],
      { excluded[path] and (excluded[path].whole and "excluded" or "partly excluded") or nil }
    )
    local note = notes[path][1] and "  (" .. table.concat(notes[path], ", ") .. ")" or ""
    local text = ("%s %s%s"):format(require("neuron.panel").LETTERS[change.kind], path, note)
    table.insert(
      rows,
      { text, index == own.index and "Visual" or notes[path][1] == "conflict" and "DiagnosticError" or nil }
    )
  end
  for _, line in ipairs(HELP) do
    table.insert(rows, { line, "Comment" })
  end
  scratch.paint(vim.api.nvim_win_get_buf(own.list), rows)
end

--- Shows one of the turn's changes.
---@async
---@param own neuron.Review
---@param index integer
local function show(own, index)
  local change = own.turn.changes[index]
  local left, right, conflict = sides.of(own.turn, change)
  if if_open() ~= own then
    return
  end
  own.index, own.conflict = index, conflict
  for _, win in ipairs({ own.left, own.right }) do
    vim.fn.win_execute(win, "diffoff")
  end
  for win, side in pairs({ [own.left] = left, [own.right] = right }) do
    vim.api.nvim_win_set_buf(win, side.buf)
    vim.fn.win_execute(win, "diffthis")
    vim.wo[win][0].statusline = " " .. vim.fn.strtrans(side.title):gsub("%%", "%%%%") .. " %m"
    map_keys(side.buf)
  end
  exclusions.mark(own.turn, rpc.text(change.path), right.buf)
  list_files(own)
end

function M.close()
  local own = review
  review = nil
  for _, win in ipairs(own and { own.list, own.left, own.right } or {}) do
    pcall(vim.api.nvim_win_hide, win)
  end
end

--- The thread's turn that waits, else its newest.
---@async
---@return string
local function default_turn()
  local turns = session.call("log", { thread = session.bound().thread, limit = 50 }).turns
  local chosen = vim.iter(turns):find(function(turn)
    return turn.state == "held"
  end) or vim.iter(turns):find(function(turn)
    return turn.changes[1] ~= nil
  end)
  return chosen and chosen.id or task.fail("this thread has no turn with changes") --[[@as string]]
end

---@async
---@param id? string
---@param path? string The file to start with, rather than the first conflict.
function M.open(id, path)
  session.ready()
  local turn = session.call("show", { id = id or default_turn() })
  if not (turn.changes and turn.changes[1]) then
    task.fail(("%s is not a turn with changes"):format(turn.id))
  end
  local own = if_open()
  if not own then
    M.close()
    local list = scratch.named("review")
    vim.cmd("tab sbuffer " .. list)
    local win = vim.api.nvim_get_current_win()
    local left = vim.api.nvim_open_win(list, false, { split = "right" })
    own = {
      turn = turn,
      index = 1,
      list = win,
      left = left,
      right = vim.api.nvim_open_win(list, false, { split = "right", win = left }),
    }
    scratch.furnish(win, " Review")
    vim.api.nvim_win_set_width(win, 34)
    vim.cmd("wincmd =")
    map_keys(list)
    vim.keymap.set("n", "<CR>", "<Cmd>NeuronReview show<CR>", { buffer = list })
  end
  review, own.turn, path = own, turn, path or status.conflicts(turn)[1]
  local first = 1
  for index, change in ipairs(turn.changes) do
    first = rpc.text(change.path) == path and index or first
  end
  show(own, first)
  vim.api.nvim_set_current_win(own.right)
end

--- Shows the turn as it is now, and stops what was about to be done to it.
---@async
---@param own neuron.Review
---@param why string
local function start_over(own, why)
  M.open(own.turn.id, rpc.text(own.turn.changes[own.index].path))
  task.fail(why)
end

---@async
---@param own neuron.Review
local function refuse_if_revised(own)
  if #session.call("show", { id = own.turn.id }).revisions ~= #own.turn.revisions then
    start_over(own, own.turn.id .. " has been revised; this is how it is now")
  end
end

---@async
---@param choice string|table
local function resolve(choice)
  local own = opened()
  local conflict = own.conflict or task.fail("this file has no conflict") --[[@as neuron.Conflict]]
  local ok, turn = pcall(
    session.call,
    "turn.resolve",
    { turn = own.turn.id, path = conflict.path, choice = choice, seen = conflict.seen }
  )
  if not ok and turn.code == "stale" then
    start_over(own, "the file has changed; u brings back what you wrote here")
  elseif not ok then
    error(turn, 0)
  end
  vim.bo[conflict.buf].modified = false
  own.turn = turn
  local whole = status.whole_file(turn, rpc.text(conflict.path))
  if whole then
    task.say(whole, vim.log.levels.WARN)
  end
  -- Other reasons, exclusions and a side that is taken whole are for `accept` to confirm.
  if turn.whole_files or turn.reasons[1] or turn.state == "draft" or next(exclusions.of(turn)) then
    return M.open(turn.id)
  end
  M.actions.accept()
end

--- What `:NeuronReview` can be followed by.
---@type table<string, async fun(rest?: string)>
M.actions = {
  close = M.close,
  show = function()
    local own, index = opened(), vim.fn.line(".") - 1
    show(own, own.turn.changes[index] and index or own.index)
  end,
  next = function()
    show(opened(), opened().index % #opened().turn.changes + 1)
  end,
  previous = function()
    show(opened(), (opened().index - 2) % #opened().turn.changes + 1)
  end,
  exclude = function()
    local own, win = opened(), vim.api.nvim_get_current_win()
    local index = win == own.list and vim.fn.line(".") - 1 or own.index
    local change = own.turn.changes[index] or task.fail("there is no file on this line")
    local side = not own.conflict and (win == own.left and "old" or win == own.right and "new") or nil
    exclusions.toggle(own.turn, assert(change), side, vim.fn.line("."))
    exclusions.mark(own.turn, rpc.text(own.turn.changes[own.index].path), vim.api.nvim_win_get_buf(own.right))
    list_files(own)
  end,
  approve = function()
    local conflict = opened().conflict or task.fail("this file has no conflict") --[[@as neuron.Conflict]]
    resolve({ content = rpc.bytes(sides.resolution(conflict)) })
  end,
  mine = function()
    resolve("mine")
  end,
  theirs = function()
    resolve("theirs")
  end,
  accept = function()
    local own = opened()
    local plan = session.call("plan", { wish = exclusions.add_to(own.turn, { verb = "accept", turn = own.turn.id }) })
    -- After the plan, which is stale if a revision comes later still.
    refuse_if_revised(own)
    local approval = session.call("approveAndApply", { plan = plan.id })
    if approval.outcome ~= "applied" then
      start_over(own, require("neuron.verbs").refusal(approval))
    end
    exclusions.forget(own.turn)
    M.close()
  end,
  reject = function()
    local turn = session.call("turn.reject", { turn = opened().turn.id })
    exclusions.forget(turn)
    M.close()
    task.say(turn.id .. " rejected")
  end,
  instruct = function(text)
    local own = if_open()
    local turn = own and own.turn or session.call("show", { id = default_turn() })
    local instruction = { turn = turn.id, text = text or "", sender = session.sender() }
    session.call("turn.instruct", exclusions.add_to(turn, instruction))
    M.close()
    task.say(turn.id .. " will be revised")
  end,
}

--- Another client may have resolved, accepted or rejected it.
local follow = task.coalesced(function()
  local own = if_open()
  local turn = own and session.call("show", { id = own.turn.id })
  if
    own
    and turn
    and if_open() == own
    and not vim.deep_equal(
      { turn.phase, turn.reasons, #turn.revisions },
      { own.turn.phase, own.turn.reasons, #own.turn.revisions }
    )
  then
    own.turn = turn
    show(own, own.index)
  end
end)

session.listeners.review = function(event)
  if event and review and event.kind == "turn" and event.id == review.turn.id then
    follow()
  end
end

return M
