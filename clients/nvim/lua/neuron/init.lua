--- Agents' changes, merged into the buffers that you are editing. See `:help neuron`.
local M = {}

--- Optional: the commands work without it.
---@param options? neuron.Options
function M.setup(options)
  require("neuron.config").set(options or {})
  require("neuron.commands").define()
end

--- For 'statusline'. It is empty until `:NeuronBind`, and never waits.
---@return string
function M.statusline()
  return package.loaded["neuron.status"] and (require("neuron.status").line():gsub("%%", "%%%%")) or ""
end

return M
