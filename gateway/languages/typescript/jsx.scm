(jsx_text) @comment
