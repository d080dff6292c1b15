; What TypeScript adds.

(import_statement (import_require_clause source: (string (string_fragment) @import.path))) @import
(ambient_declaration ["global" (module name: (string))]) @global
(export_statement "as" "namespace") @global

[
  (abstract_class_declaration name: (_) @name)
  (abstract_method_signature name: (_) @name)
  (enum_assignment name: (_) @name)
  (enum_declaration name: (_) @name)
  (function_signature name: (_) @name)
  (interface_declaration name: (_) @name)
  (internal_module name: (_) @name)
  (method_signature name: (_) @name)
  (module name: (_) @name)
  (property_signature name: (_) @name)
  (public_field_definition name: (_) @name)
  (type_alias_declaration name: (_) @name)
  (call_signature)
  (construct_signature)
  (index_signature)
] @definition
(enum_body name: (_) @name @definition)
(_
  (class_heritage [
    (extends_clause value: [(identifier) @base (member_expression property: (_) @base)])
    (implements_clause [(type_identifier) @base (generic_type name: (type_identifier) @base)])])) @definition
(interface_declaration
  (extends_type_clause [(type_identifier) @base (generic_type name: (type_identifier) @base)])) @definition
[(ambient_declaration) (expression_statement)] @wrapper
(enum_body name: (_) @role.counted)
(enum_body) @list
[(abstract_class_declaration) (interface_declaration)] @type
((interface_body [
  (method_signature name: (_) @trait.demanded)
  (property_signature name: (_) @trait.demanded type: (type_annotation (function_type)))] @_member)
 (#not-match? @_member "^(readonly\\s+)?[\\w$]+\\s*\\?"))

[
  (abstract_method_signature name: (_) @trait.keyed)
  (method_signature name: (_) @trait.keyed)
  (property_signature name: (_) @trait.keyed)
  (public_field_definition name: (_) @trait.keyed)
  (required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @trait.keyed)
  (optional_parameter [(accessibility_modifier) "readonly"] pattern: (_) @trait.keyed)
]
((generic_type
  name: (_) @_mapped
  type_arguments: (type_arguments . (_) @lookup.source . [
    (literal_type (string (string_fragment) @lookup.key))
    (union_type (literal_type (string (string_fragment) @lookup.key)))
    (union_type (union_type (literal_type (string (string_fragment) @lookup.key))))])) @lookup
 (#any-of? @_mapped "Omit" "Pick"))
["abstract" "declare" "is" "module" "namespace" "override" "readonly" "type"] @trait.keyword
(predefined_type) @trait.keyword
