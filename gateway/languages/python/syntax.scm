(comment) @comment
(string) @string
(interpolation) @code
(block . (expression_statement (string) @docstring))
(decorator) @decorator

((assignment left: (identifier) @_all right: (_ (string) @use)) (#eq? @_all "__all__"))
((augmented_assignment left: (identifier) @_all right: (_ (string) @use)) (#eq? @_all "__all__"))
((call
  function: (attribute object: (identifier) @_all)
  arguments: (argument_list [(string) @use (_ (string) @use)]))
 (#eq? @_all "__all__"))

; What they import is read by modules.py, which is ten times as quick.
[(import_statement) (import_from_statement) (future_import_statement)] @import

(function_definition name: (_) @name) @definition
(class_definition name: (_) @name) @definition
(class_definition
  superclasses: (argument_list [
    (identifier) @base
    (attribute attribute: (_) @base)
    (subscript value: [(identifier) @base (attribute attribute: (_) @base)])])) @definition
(type_alias_statement left: (type [(identifier) @name (generic_type . (identifier) @name)])) @definition
(expression_statement
  (assignment left: [(identifier) @name (attribute attribute: (_) @name) (pattern_list (_) @name)])) @definition
(expression_statement (assignment right: (assignment left: (_) @name))) @definition
(decorated_definition) @wrapper
(block) @block
