--- The side window: the thread's messages, output, turns and files, above the composer.
local compose = require("neuron.compose")
local config = require("neuron.config")
local rpc = require("neuron.rpc")
local scratch = require("neuron.scratch")
local session = require("neuron.session")
local status = require("neuron.status")
local task = require("neuron.task")

local M = {}

local TURNS, FILES, OUTPUT_LINES, OUTPUT_BYTES = 30, 12, 40, 16 * 1024
local TONES = {
  applied = "DiagnosticOk",
  held = "DiagnosticWarn",
  draft = "DiagnosticWarn",
  partial = "DiagnosticError",
  running = "DiagnosticInfo",
}
M.LETTERS = { create = "A", modify = "M", delete = "D", rename = "R" }

---@type integer?
local buf
---@type neuron.Turn[] Newest first.
local turns = {}
---@type neuron.Row[]
local rows = {}
--- The end of each turn's output, by project and turn.
---@type table<string, string>
local outputs = {}

---@return integer[]
local function windows()
  return buf and vim.fn.win_findbuf(buf) or {}
end

---@param turn neuron.Turn
---@return string
local function key_of(turn)
  return ("%s %s %s"):format(assert(session.current).project, turn.id, turn.answers)
end

---@param text string
---@param prefix string
---@param group? string
---@param turn? string
local function add_text(text, prefix, group, turn)
  local lines = vim.split(vim.trim((text:gsub("\27%[[%d;?]*%a", ""):gsub("\r\n", "\n"))), "\n", { trimempty = true })
  for index = math.max(1, #lines - OUTPUT_LINES + 1), #lines do
    table.insert(rows, { prefix .. lines[index]:match("[^\r]*$"), group, turn = turn })
  end
end

---@param turn neuron.Turn
local function add_turn(turn)
  local heading = ("%s  %s%s"):format(turn.id, status.phase(turn), turn.tested and ", tested" or "")
  table.insert(rows, { heading, TONES[turn.state] or "Comment", turn = turn.id })
  add_text(turn.message, "> ", "Title", turn.id)
  add_text(turn.state ~= "running" and turn.answer or outputs[key_of(turn)] or "", "  ", nil, turn.id)
  local notes = {}
  for _, path in ipairs(turn.unsaved or {}) do
    notes[rpc.text(path)] = "into your unsaved text"
  end
  for _, reason in ipairs((turn.state == "held" or turn.state == "draft") and turn.reasons or {}) do
    notes[rpc.text(reason.path or "")] = reason.code
  end
  for _, change in ipairs(vim.list_slice(turn.changes, 1, FILES)) do
    local path = rpc.text(change.path)
    local note = notes[path] or turn.state == "applied" and "saved"
    table.insert(rows, {
      ("  %s %s%s"):format(M.LETTERS[change.kind], path, note and "  (" .. note .. ")" or ""),
      "Directory",
      turn = turn.id,
      path = path,
    })
  end
  rows[#rows + 1] = #turn.changes > FILES
      and { ("  and %d more"):format(#turn.changes - FILES), "Comment", turn = turn.id }
    or nil
  table.insert(rows, { "" })
end

local function render()
  if not (buf and windows()[1] and session.current) then
    return
  end
  local following = vim.tbl_filter(function(win)
    return vim.api.nvim_win_get_cursor(win)[1] >= #rows
  end, windows())
  rows = {}
  for index = #turns, 1, -1 do
    add_turn(turns[index])
  end
  local thread = status.thread or { queued = {} }
  for _, message in ipairs(thread.queued) do
    table.insert(rows, { message.id .. "  queued", "Comment" })
    add_text(message.text, "> ", "Title")
  end
  add_text(thread.failure and task.describe(thread.failure) or "", "", "DiagnosticError")
  for _, operation in ipairs(status.recovery) do
    add_text(
      ("%s is partial: %s\n:NeuronReview finish, or :NeuronReview rollback"):format(
        operation.id,
        status.outcomes(operation)
      ),
      "",
      "DiagnosticError"
    )
  end
  rows[1] = rows[1] or { "No turns yet. Write below, then <CR> in Normal mode.", "Comment" }
  scratch.paint(buf, rows)
  for _, win in ipairs(following) do
    vim.api.nvim_win_set_cursor(win, { #rows, 0 })
  end
end

--- On a connection of its own, since each request waits for more.
---@async
---@param turn neuron.Turn
local function follow(turn)
  local current, key = assert(session.current), key_of(turn)
  local connection, piece = rpc.connect(current.socket), { next = 0, done = false }
  pcall(function()
    while not piece.done and windows()[1] do
      piece = connection:call("turn.output", { place = current.place, id = turn.id, from = piece.next, wait = true })
      outputs[key] = (outputs[key] .. rpc.text(piece.output)):sub(-OUTPUT_BYTES)
      render()
      task.await(function(resume)
        vim.defer_fn(resume, 50)
      end)
    end
  end)
  connection:close()
  outputs[key] = (piece.done or turn.state ~= "running" and windows()[1]) and outputs[key] or nil
end

local refresh = task.coalesced(function()
  local current = session.current
  if not (current and current.link and windows()[1]) then
    return
  end
  turns = session.call("log", { thread = current.thread, limit = TURNS }).turns
  for _, turn in ipairs(turns) do
    if turn.answers and not outputs[key_of(turn)] and (turn.state == "running" or not turn.answer) then
      outputs[key_of(turn)] = ""
      task.run(follow, turn)
    end
  end
  render()
end)
status.listeners.panel = refresh

local function review_row()
  local row = rows[vim.fn.line(".")]
  if row and row.turn then
    task.run(require("neuron.review").open, row.turn, row.path)
  end
end

function M.close()
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local shown = vim.api.nvim_win_get_buf(win)
    if shown == buf or vim.b[shown].neuron_draft then
      pcall(vim.api.nvim_win_close, win, false)
    end
  end
end

--- Opens it in this tab page, unless it is open.
---@return integer composer Its window.
function M.open()
  local composer = compose.buffer()
  buf = scratch.named("thread")
  vim.bo[buf].filetype = "neuron"
  vim.keymap.set("n", "<CR>", review_row, { buffer = buf, desc = "Review this turn" })
  vim.keymap.set("n", "q", M.close, { buffer = buf, desc = "Close the side window" })
  if vim.fn.bufwinid(buf) == -1 or vim.fn.bufwinid(composer) == -1 then
    M.close()
    local top = vim.api.nvim_open_win(
      buf,
      false,
      { split = "right", win = -1, width = math.min(config.width, math.floor(vim.o.columns / 2)) }
    )
    scratch.furnish(top, " %{%v:lua.require'neuron'.statusline()%}")
    local bottom = vim.api.nvim_open_win(composer, false, { split = "below", win = top, height = 5 })
    scratch.furnish(bottom, " Message%=<CR> in Normal mode sends ")
    vim.wo[bottom][0].winfixheight = true
    rows = {}
  end
  refresh()
  return vim.fn.bufwinid(composer)
end

return M
