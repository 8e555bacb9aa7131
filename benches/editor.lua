--- Prints, for each turn, the longest that the editor's main loop was kept from running, and then how long it takes to
--- read the file again after a plain write. $NS is the binary, and $HOW is `dirty` or `clean`.
local task = require("neuron.task")

local FILE, RUNS, IS_DIRTY = "long.c", 15, vim.env.HOW == "dirty"

---@param milliseconds integer
local function pause(milliseconds)
  task.await(function(resume)
    vim.defer_fn(resume, milliseconds)
  end)
end

---@param command string[]
---@return number seconds
local function longest_stall(command)
  local longest, last, timer = 0, vim.uv.hrtime(), assert(vim.uv.new_timer())
  timer:start(0, 1, vim.schedule_wrap(function()
    local now = vim.uv.hrtime()
    longest, last = math.max(longest, now - last), now
  end))
  local ended = task.await(function(resume)
    vim.system(command, {}, resume)
    -- Starting it is not the plugin's work.
    last = vim.uv.hrtime()
  end)
  assert(ended.code == 0, ended.stderr)
  -- What follows a turn counts too, such as its notification.
  pause(100)
  timer:close()
  return longest / 1e9
end

---@param run integer
---@return string[]
local function change(run)
  return { "sed", "-i", ("50~100s|$| /* %d */|"):format(run), FILE }
end

local function measure()
  vim.notify = function() end
  require("neuron").setup({ command = vim.env.NS })
  vim.cmd.edit(FILE)
  require("neuron.status")
  require("neuron.session").bind(nil, nil, false)
  for run = 1, RUNS do
    if IS_DIRTY then
      vim.fn.setline(1, ("/* typed %d */"):format(run))
    end
    local ours = longest_stall({ vim.env.NS, "run", "--", unpack(change(run)) })
    assert(vim.endswith(vim.fn.getline(50), (" %d */"):format(run)) and vim.bo.modified == IS_DIRTY)

    vim.cmd("silent write")
    vim.system(change(-run)):wait()
    local start = vim.uv.hrtime()
    vim.cmd("silent edit")
    io.write(("%f %f\n"):format(ours, (vim.uv.hrtime() - start) / 1e9))
    pause(100)
  end
end

task.run(function()
  local ok, problem = pcall(measure)
  io.stderr:write(ok and "" or vim.inspect(problem))
  vim.cmd(ok and "qall!" or "cquit")
end)
