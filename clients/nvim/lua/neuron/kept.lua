--- Small records that outlast the editor: drafts and choices made in a review. They lie where turns cannot see.
local M = {}

---@param key string[]
---@return string
local function file(key)
  return vim.fs.joinpath(
    vim.fn.stdpath("state") --[[@as string]],
    "neuron",
    vim.fn.sha256(table.concat(key, "\n")) .. ".json"
  )
end

--- A record that cannot be understood is set aside, so that the next one does not replace it.
---@param key string[]
---@return table
function M.read(key)
  local path = file(key)
  if not vim.uv.fs_stat(path) then
    return {}
  end
  local ok, record = pcall(vim.json.decode, table.concat(vim.fn.readfile(path, "b"), "\n"))
  if ok and type(record) == "table" then
    return record
  end
  local aside = ("%s.damaged-%d"):format(path, os.time())
  assert(vim.uv.fs_rename(path, aside))
  require("neuron.task").say("a damaged draft is now " .. aside, vim.log.levels.WARN)
  return {}
end

--- An empty record is removed.
---@param key string[]
---@param record table
function M.write(key, record)
  local path = file(key)
  if vim.tbl_isempty(record) then
    vim.uv.fs_unlink(path)
    return
  end
  local temporary = ("%s.%d"):format(path, vim.uv.os_getpid())
  vim.fn.mkdir(vim.fs.dirname(path), "p", "0700")
  -- "S": this happens on every key, and must not wait for the disk.
  assert(vim.fn.writefile({ vim.json.encode(record) }, temporary, "S") == 0 and vim.uv.fs_rename(temporary, path))
end

return M
