--- A window beside a file that names the turn which wrote each line.
local rpc = require("neuron.rpc")
local scratch = require("neuron.scratch")
local session = require("neuron.session")
local task = require("neuron.task")

local M = {}

local WIDTH = 40

---@class neuron.BlameRow : neuron.Row
---@field turn? string

--- The daemon knows only the saved file. Returns, for each line of the buffer, its number in that file, or false for a
--- line that has been typed or changed since.
---@param saved string[]
---@param current string[]
---@return (integer|false)[]
local function saved_numbers(saved, current)
  local function joined(lines)
    return table.concat(lines, "\n") .. "\n"
  end
  local numbers, offset = {}, 0
  local function unchanged_until(line)
    for at = #numbers + 1, line do
      numbers[at] = at + offset
    end
  end
  local hunks = vim.diff(joined(saved), joined(current), { result_type = "indices" }) --[[@as integer[][] ]]
  for _, hunk in ipairs(hunks) do
    local removed, start, added = hunk[2], hunk[3], hunk[4]
    unchanged_until(added == 0 and start or start - 1)
    for at = start, start + added - 1 do
      numbers[at] = false
    end
    offset = offset + removed - added
  end
  unchanged_until(#current)
  return numbers
end

---@param blame table
---@param buf integer
---@return neuron.BlameRow[]
local function rows_of(blame, buf)
  local labels = {}
  for _, turn in ipairs(blame.turns) do
    labels[turn.id] = ("%s%s: %s"):format(turn.id, turn.agent and " " .. turn.agent or "", turn.message:match("[^\n]*"))
  end
  local saved = vim.tbl_map(function(line)
    return line.text
  end, blame.lines)
  -- An unmodified buffer is not compared, because the daemon's text differs from it in a file that is not UTF-8.
  local current = vim.bo[buf].modified and vim.api.nvim_buf_get_lines(buf, 0, -1, true) or saved
  return vim.tbl_map(function(number)
    local turn = number and blame.lines[number] and blame.lines[number].turn
    return turn and { labels[turn], "Identifier", turn = turn } or { number and "you" or "not saved", "Comment" }
  end, saved_numbers(saved, current))
end

--- Makes the two windows scroll together until the first is closed.
---@param win integer
---@param file_win integer
local function bind_scrolling(win, file_win)
  local options = vim.wo[file_win][0]
  local before = { scrollbind = options.scrollbind, wrap = options.wrap, foldenable = options.foldenable }
  local view = vim.api.nvim_win_call(file_win, vim.fn.winsaveview)
  vim.fn.winrestview({ topline = view.topline, lnum = view.lnum })
  for _, each in ipairs({ win, file_win }) do
    vim.wo[each][0].scrollbind, vim.wo[each][0].wrap, vim.wo[each][0].foldenable = true, false, false
  end
  vim.api.nvim_create_autocmd("WinClosed", {
    pattern = tostring(win),
    once = true,
    callback = function()
      for name, value in pairs(vim.api.nvim_win_is_valid(file_win) and before or {}) do
        options[name] = value
      end
    end,
  })
end

---@async
function M.open()
  local file_win, file_buf = vim.api.nvim_get_current_win(), vim.api.nvim_get_current_buf()
  local path = vim.api.nvim_buf_get_name(file_buf)
  if path == "" or vim.bo[file_buf].buftype ~= "" then
    task.fail("this buffer is not a file")
  end
  session.ready()
  local blame = session.call("blame", { path = rpc.bytes(path) })
  if not vim.api.nvim_win_is_valid(file_win) or vim.api.nvim_win_get_buf(file_win) ~= file_buf then
    return
  end
  local buf, rows = scratch.named("blame"), rows_of(blame, file_buf)
  for _, earlier in ipairs(vim.fn.win_findbuf(buf)) do
    vim.api.nvim_win_close(earlier, true)
  end
  scratch.paint(buf, rows)
  local win = vim.api.nvim_open_win(buf, true, { split = "left", win = file_win, width = WIDTH })
  scratch.furnish(win, "Blame")
  bind_scrolling(win, file_win)
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buf, nowait = true })
  vim.keymap.set("n", "<CR>", function()
    local turn = (rows[vim.fn.line(".")] or {}).turn
    if turn then
      task.run(require("neuron.review").open, turn)
    end
  end, { buffer = buf, desc = "Review the turn that wrote this line" })
end

return M
