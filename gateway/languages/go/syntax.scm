(comment) @comment
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @string
((comment) @decorator (#match? @decorator "^//(go:(?!build\\b)\\w|export \\w)"))

(const_spec . (identifier) @role.counted !value)
((const_spec . (identifier) @role.indexed value: (_) @_value) (#match? @_value "\\biota\\b"))

(import_declaration) @import
(import_spec path: (_ (_) @import.path))

[
  (function_declaration name: (_) @name)
  (method_declaration name: (_) @name)
  (type_spec name: (_) @name)
  (type_alias name: (_) @name)
  (var_spec (identifier) @name)
  (const_spec (identifier) @name)
  (field_declaration (field_identifier) @name)
  (field_declaration !name)
  (method_elem name: (_) @name)
] @definition
(method_declaration
  receiver: (_ (_ type: [
    (type_identifier) @owner
    (_ . (type_identifier) @owner)
    (pointer_type (generic_type . (type_identifier) @owner))]))) @definition
(type_spec) @type
(interface_type (type_elem) @definition)
[(type_declaration) (var_declaration) (const_declaration)] @wrapper
