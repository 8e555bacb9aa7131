--- Prints, for each turn, the longest that the editor's main loop was kept from running, and then the same for reading
--- the file again after a plain write. The arguments are the plugin's directory, the binary, and how to change the file.
local plugin, binary, how = unpack(arg)
local FILE, RUNS = "long.c", 15

vim.opt.runtimepath:append(plugin)
vim.notify = function() end
require("neuron").setup({ command = binary })

---@param is_done fun(): boolean
---@return number seconds
local function longest_stall(is_done)
  local longest, last, timer = 0, vim.uv.hrtime(), assert(vim.uv.new_timer())
  timer:start(
    0,
    1,
    vim.schedule_wrap(function()
      local now = vim.uv.hrtime()
      longest, last = math.max(longest, now - last), now
    end)
  )
  assert(vim.wait(60000, is_done, 5))
  -- What follows a turn counts too, such as its notification.
  vim.wait(100)
  timer:close()
  return longest / 1e9
end

---@param run integer
---@return string[]
local function change(run)
  return { "sed", "-i", ("50~100s|$| /* %d */|"):format(run), FILE }
end

vim.cmd.edit(FILE)
vim.cmd("NeuronBind")
assert(vim.wait(60000, function()
  return vim.endswith(require("neuron").statusline(), "idle")
end))

for run = 1, RUNS do
  if how == "dirty" then
    vim.fn.setline(1, ("/* typed %d */"):format(run))
  end
  local ended
  vim.system({ binary, "run", "--", unpack(change(run)) }, {}, function(outcome)
    ended = outcome
  end)
  local ours = longest_stall(function()
    return ended ~= nil
  end)
  assert(
    ended.code == 0 and vim.endswith(vim.fn.getline(50), (" %d */"):format(run)) and vim.bo.modified == (how == "dirty")
  )

  vim.cmd("silent write")
  vim.system(change(-run)):wait()
  local start = vim.uv.hrtime()
  vim.cmd("silent edit")
  io.write(("%f %f\n"):format(ours, (vim.uv.hrtime() - start) / 1e9))
end
