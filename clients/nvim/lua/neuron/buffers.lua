--- What is known of the buffers that hold files.
local rpc = require("neuron.rpc")

local M = {}

--- The daemon merges nothing larger.
local LARGEST = 2 * 1024 * 1024

--- Each buffer's file as it was when the two last agreed.
---@type table<integer, string>
local stamps = {}

---@param buf integer
---@return boolean
function M.is_file(buf)
  return vim.api.nvim_buf_is_loaded(buf) and vim.bo[buf].buftype == ""
end

--- Without symbolic links, though the file need not exist.
---@param name string
---@return string
function M.real_path(name)
  local parent = vim.fs.dirname(name)
  return vim.uv.fs_realpath(name)
    or (parent == name and name)
    or vim.fs.joinpath(M.real_path(parent), vim.fs.basename(name))
end

---@param buf integer
---@return string?
function M.path(buf)
  local name = M.is_file(buf) and vim.api.nvim_buf_get_name(buf) or ""
  return vim.startswith(name, "/") and M.real_path(name) or nil
end

--- Each loaded file's buffers. There are several only if it was opened under several names.
---@return table<string, integer[]>
function M.loaded()
  local loaded = {}
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    local path = M.path(buf)
    if path then
      loaded[path] = vim.list_extend(loaded[path] or {}, { buf })
    end
  end
  return loaded
end

---@param buf integer
---@return string
function M.stamp(buf)
  local stat = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf))
  return stat and ("%d %d %d.%d"):format(stat.ino, stat.size, stat.mtime.sec, stat.mtime.nsec) or ""
end

--- Notes that the buffer has just been read or written.
---@param buf integer
function M.agrees(buf)
  stamps[buf] = M.is_file(buf) and M.stamp(buf) or nil
end

--- Options that decide the file's bytes do not count as changes of the text, so they are named too.
---@param buf integer
---@return string
function M.revision(buf)
  local options = vim.bo[buf]
  local flags = vim.tbl_map(tostring, { options.modified, options.modifiable, options.bomb, options.endofline })
  return ("%d %d %s %s"):format(buf, vim.b[buf].changedtick, options.fileformat, table.concat(flags, " "))
end

--- An empty buffer and one with a single empty line look alike, and are written differently.
---@param buf integer
---@return boolean
function M.is_empty(buf)
  return vim.api.nvim_buf_line_count(buf) == 1 and vim.api.nvim_buf_call(buf, vim.fn.wordcount).bytes == 0
end

---@param buf integer
---@return neuron.Bytes?
local function lines(buf)
  if vim.api.nvim_buf_get_offset(buf, vim.api.nvim_buf_line_count(buf)) > LARGEST then
    return nil
  end
  local all = vim.api.nvim_buf_get_lines(buf, 0, -1, true)
  table.insert(all, "")
  return { base64 = vim.base64.encode(M.is_empty(buf) and "" or table.concat(all, "\n")) }
end

--- The answer to `read`.
---@param bufs integer[]
---@return table
function M.read(bufs)
  local buf, options = bufs[1], vim.bo[bufs[1]]
  local modified = vim.iter(bufs):any(function(each)
    return vim.bo[each].modified
  end)
  -- The daemon compares a clean buffer with its file itself.
  local is_outdated = modified and stamps[buf] ~= nil and stamps[buf] ~= M.stamp(buf)
  local is_plain = (options.fileencoding == "" or options.fileencoding == "utf-8") and options.fileformat ~= "mac"
  return {
    revision = M.revision(buf),
    modified = modified,
    editable = #bufs == 1
      and options.modifiable
      and (modified or not options.readonly)
      and is_plain
      and not is_outdated,
    lines = lines(buf),
    format = { bom = options.bomb, crlf = options.fileformat == "dos", final_newline = options.endofline },
  }
end

--- The answer to `describe`: nothing that is made from a buffer's text.
---@return table
function M.describe()
  local notes = {}
  for _, buf in ipairs(vim.tbl_filter(M.is_file, vim.api.nvim_list_bufs())) do
    local path, state = M.path(buf), vim.bo[buf].modified and "unsaved" or "saved"
    if path or vim.api.nvim_buf_get_name(buf) == "" then
      table.insert(notes, {
        path = path and rpc.bytes(path),
        state = (not path or M.stamp(buf) == "") and "new" or state,
        buffer = buf,
        revision = vim.b[buf].changedtick,
        filetype = vim.bo[buf].filetype:match("^[%w._-]+$"),
      })
    end
  end

  -- From the composer or the agent's terminal, "this file" is the one that the person came from.
  local win = vim.api.nvim_get_current_win()
  for _, other in ipairs({ win, vim.fn.win_getid(vim.fn.winnr("#")), unpack(vim.api.nvim_tabpage_list_wins(0)) }) do
    if other ~= 0 and M.is_file(vim.api.nvim_win_get_buf(other)) then
      win = other
      break
    end
  end
  local cursor = vim.api.nvim_win_get_cursor(win)
  local is_selecting = win == vim.api.nvim_get_current_win() and vim.fn.mode():find("^[vVsS\22\19]")
  local active = {
    buffer = vim.api.nvim_win_get_buf(win),
    cursor = { cursor[1], cursor[2] + 1 },
    anchor = is_selecting and { vim.fn.line("v"), vim.fn.col("v") } or nil,
  }
  return { active = active, buffers = notes[1] and notes }
end

--- The directories in which the editor keeps unsaved text. They are made now, since only what exists can be hidden.
---@return string[]
function M.private_directories()
  local dirs = { vim.fn.stdpath("state") }
  vim.fn.mkdir(dirs[1] --[[@as string]], "p")
  for _, dir in ipairs(vim.list_extend(vim.split(vim.o.directory, ","), vim.split(vim.o.undodir, ","))) do
    -- One that is relative to each file has no single place.
    if dir ~= "" and dir ~= "." and not vim.startswith(dir, "./") then
      pcall(vim.fn.mkdir, vim.fs.normalize(dir), "p", "0700")
      table.insert(dirs, vim.fs.abspath(vim.fs.normalize(dir)))
    end
  end
  return vim.tbl_map(M.real_path, dirs)
end

return M
