-- Neovim's settings on the test bench.
local bench = vim.json.decode(table.concat(vim.fn.readfile(vim.env.HOME .. '/bench.json')))

vim.o.completeopt = 'menu,menuone,noselect'

vim.lsp.config('bench', {
  cmd = bench.command,
  filetypes = { bench.language },
  root_dir = bench.root,
  init_options = bench.options,
})
vim.lsp.enable('bench')

function Act(title)
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title == title end })
end

function Problems()
  return vim.iter(vim.diagnostic.get(0)):map(function(problem) return problem.message end):join('\n')
end
