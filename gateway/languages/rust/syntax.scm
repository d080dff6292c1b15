[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (char_literal)] @string
(attribute_item) @decorator
(metavariable) @trait.placeholder
(trait_item body: (declaration_list (_ name: (_) @trait.open)))

; A doctest cannot reach what is private, and passes over a method whose bounds fail. rust-analyzer may lead to both.
(function_item name: (_) @trait.misleading (where_clause))
(impl_item
  [(where_clause) (type_parameters (_ (trait_bounds)))]
  body: (declaration_list (function_item name: (_) @trait.misleading)))
([
  (source_file (_ name: (_) @trait.misleading) @_item)
  (mod_item body: (declaration_list (_ name: (_) @trait.misleading) @_item))
  (impl_item !trait body: (declaration_list (_ name: (_) @trait.misleading) @_item))
  (struct_item body: (field_declaration_list (field_declaration name: (_) @trait.misleading) @_item))
] (#not-match? @_item "^(pub\\s|macro_rules)"))
(enum_variant name: (_) @role.counted !body !value)

[(use_declaration) (extern_crate_declaration)] @import

[
  (associated_type name: (_) @name)
  (const_item name: (_) @name)
  (enum_item name: (_) @name)
  (enum_variant name: (_) @name)
  (field_declaration name: (_) @name)
  (function_item name: (_) @name)
  (function_signature_item name: (_) @name)
  (let_declaration pattern: (_) @name)
  (macro_definition name: (_) @name)
  (mod_item name: (_) @name)
  (static_item name: (_) @name)
  (struct_item name: (_) @name)
  (trait_item name: (_) @name)
  (type_item name: (_) @name)
  (union_item name: (_) @name)
] @definition
[(enum_variant_list) (field_declaration_list)] @list
