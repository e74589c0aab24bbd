"""ECMAScript's grammar, as a check on tree-sitter's.

tree-sitter builds the tree, but it guesses at line breaks and at words such as `await`, and its
recovery from errors can take minutes. So each script is first read here, in one pass that builds no
tree and stops at the first error. That gives tree-sitter a text with nothing to guess at, and the
shapes that its tree must have. The pass accepts some scripts that no engine runs, and no harm
comes of that.
"""
