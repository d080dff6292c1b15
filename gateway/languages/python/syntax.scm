(comment) @comment
(string) @string
(interpolation) @code
(block . (expression_statement (string) @docstring))
(module . (comment)* . (expression_statement (string) @docstring))
(decorator) @decorator

(type (string (string_content) @code))

((assignment left: (identifier) @_all right: (_ (string (string_content) @role.exported))) (#eq? @_all "__all__"))
((augmented_assignment left: (identifier) @_all right: (_ (string (string_content) @role.exported)))
 (#eq? @_all "__all__"))
((call
  function: (attribute object: (identifier) @_all)
  arguments: (argument_list [(string (string_content) @role.exported) (_ (string (string_content) @role.exported))]))
 (#eq? @_all "__all__"))
(keyword_argument name: (identifier) @role.label)

((assignment left: (_) @role.counted right: (call function: (_) @_auto)) (#match? @_auto "\\bauto$"))

; pytest gives a test or a fixture the results of the fixtures that its parameters name.
((decorated_definition (decorator) @_marks definition: (function_definition name: (_) @role.provider))
 (#match? @_marks "^@[\\w.]*fixture\\b"))
((decorated_definition
  (decorator) @_marks
  definition: (function_definition
    parameters: (parameters [(identifier) @role.injected (typed_parameter (identifier) @role.injected)])))
 (#match? @_marks "^@[\\w.]*fixture\\b"))
((function_definition
  name: (_) @_test
  parameters: (parameters [(identifier) @role.injected (typed_parameter (identifier) @role.injected)]))
 (#match? @_test "^test"))
((call
  function: (_) @_mark
  arguments: (argument_list . [(string (string_content) @role.parameter) (_ (string (string_content) @role.parameter))]))
 (#match? @_mark "\\bparametrize$"))
(return_statement (_) @role.result)
(yield (_) @role.result)

; What they import is read by modules.py, which is ten times as quick.
[(import_statement) (import_from_statement) (future_import_statement)] @import

(function_definition name: (_) @name) @definition
(class_definition name: (_) @name @trait.shown) @definition @type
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

((decorated_definition
  (decorator) @_marks
  definition: (function_definition name: (_) @trait.abstract @trait.demanded))
 (#match? @_marks "^@[\\w.]*abstract"))
((class_definition
  superclasses: (_) @_bases
  body: (block [
    (function_definition name: (_) @trait.demanded)
    (decorated_definition definition: (function_definition name: (_) @trait.demanded))]))
 (#match? @_bases "\\bProtocol\\b"))

; What may be a TypedDict's key: a name with a type and no value, in a class with a base.
(class_definition
  superclasses: (_)
  body: (block (expression_statement (assignment left: (identifier) @trait.keyed !right))))
(subscript value: (_) @lookup.source subscript: (string (string_content) @lookup.key)) @lookup
((call
  function: (attribute object: (_) @lookup.source attribute: (_) @_method)
  arguments: (argument_list . (string (string_content) @lookup.key))) @lookup
 (#any-of? @_method "get" "pop" "setdefault"))
(comparison_operator . (string (string_content) @lookup.key) ["in" "not in"] (_) @lookup.source .) @lookup
(argument_list (dictionary_splat (_) @lookup.source) @lookup)

["case" "match"] @trait.keyword
