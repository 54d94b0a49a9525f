-- Upstream's recipes stay as they are, but for their checksums and addresses, which are the real installers'.
function parse_hook(recipe)
  recipe.checksums, recipe.source_urls = {}, {}
  for _, source in ipairs(type(recipe.sources) == "table" and recipe.sources or {}) do
    if type(source) == "table" then
      source.source_urls = nil
    end
  end
end
