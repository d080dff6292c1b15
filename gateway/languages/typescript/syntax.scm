; What JavaScript and TypeScript have in common.

[(comment) (hash_bang_line)] @comment
[(string) (regex) (template_string)] @string
(template_substitution) @code
((call_expression function: (_) @_test arguments: (arguments . [(string) (template_string)] @docstring . (_)))
 (#match? @_test "^(describe|it|test|suite)(\\.(only|skip|concurrent))?$"))
(decorator) @decorator
(shorthand_property_identifier_pattern) @role.unpacked
(shorthand_property_identifier) @role.packed
(pair_pattern key: (_) @role.member)

(import_statement source: (string (string_fragment) @import.path)) @import
(export_statement source: (string (string_fragment) @import.path)) @import
((call_expression function: [(import) (identifier)] @_loader) @import.any (#any-of? @_loader "import" "require"))
((call_expression
  function: [(import) (identifier)] @_loader
  arguments: [
    (arguments . [(string . (string_fragment) @import.path .) (template_string . (string_fragment) @import.path .)])
    (arguments . (comment) (string . (string_fragment) @import.path .) .)]) @import.read
 (#any-of? @_loader "import" "require"))
((comment) @import.comment (#match? @import.comment "^///\\s*<reference\\s+(path|types)|@import\\b|\\{[^}]*\\bimport\\("))

; A file that is no module is a script, whose names are global.
(program [(import_statement) (export_statement)] @module)
((call_expression function: (identifier) @module) (#eq? @module "require"))

[
  (function_declaration name: (_) @name)
  (generator_function_declaration name: (_) @name)
  (class_declaration name: (_) @name)
  (lexical_declaration (variable_declarator name: (_) @name))
  (variable_declaration (variable_declarator name: (_) @name))
  (method_definition name: (_) @name)
  (pair key: (_) @name)
  (expression_statement (assignment_expression left: [(identifier) @name (member_expression property: (_) @name)]))
  (export_statement value: (_))
] @definition
(object (shorthand_property_identifier) @name @definition)
(export_statement) @wrapper
(object) @list
(class_declaration) @type
(class_declaration name: (_) @trait.shown)

[(method_definition name: (_) @trait.keyed) (pair key: (_) @trait.keyed)]
; In an assignment, unlike a declaration, a shorthand leads only to its variable.
(assignment_expression
  left: (object_pattern [
    (shorthand_property_identifier_pattern) @lookup.key
    (object_assignment_pattern left: (shorthand_property_identifier_pattern) @lookup.key)])
  right: (_) @lookup.source) @lookup
(binary_expression left: (string (string_fragment) @lookup.key) operator: "in" right: (_) @lookup.source) @lookup

; These words can be names too.
["as" "async" "await" "case" "catch" "continue" "default" "delete" "else" "export" "extends" "finally" "for" "from"
 "get" "if" "import" "in" "new" "of" "return" "set" "static" "switch" "throw" "try" "with" "yield"] @trait.keyword
