"""The operations that JavaScript adds to the IR. Each is the `op` of an `ir.Op`."""

import re
from enum import StrEnum

from wfgov.lang.values import COMPUTED, STR, Unknown, Value

HIDDEN = "\udfff"
"""Starts the key of a private member or an inner slot. No script can spell it, since a string
with a lone surrogate is never a constant."""
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_well_formed(text: str) -> bool:
    return text.isascii() or not _SURROGATE.search(text)


def constant_text(text: str) -> Value:
    """The value of a literal's text, which is unknown if it holds half a character.

    Two halves of a character make a whole one when they are joined, but not in Python.
    """
    if is_well_formed(text):
        return text
    return Unknown(STR, COMPUTED, text=_SURROGATE.sub("\ufffd", text))


class Form(StrEnum):
    """The operations that the lowering adds for JavaScript. Each comment names the operands."""

    ACCESSORS = "accessors"  # An object or a class, and those of its accessors that make it escape.
    ARGUMENTS = "arguments"  # The array of a function's arguments.
    AWAIT = "await"
    CAUGHT = "caught"  # What was thrown.
    CLASS = "class"  # Its parent, constructor, fields' function, prototype and static members.
    DELETE = "delete"
    ENTRY = ":"  # A key and a value, in an OBJECT.
    FIELDS_BUT = "fields but"  # An object, and the keys to leave out.
    FINALLY = "finally"  # A body, and what follows it however it ends.
    GETTER = "getter"  # Its function, in a CLASS.
    IN = "in"
    INITIALISE = "initialise"  # A class, and a function to call on it.
    INSTANCE_OF = "instanceof"
    ITEM_AT = "item at"  # Something iterable, and an index.
    ITEMS_FROM = "items from"  # The same.
    KEYS = "keys"  # What `for…in` goes over.
    LOOSELY_EQUAL = "loosely equal"
    NEW = "new"  # A constructor and its arguments.
    OBJECT = "object"  # Each ENTRY and SPREAD of a literal.
    POSTFIX = "postfix"  # An assignment whose value is the old one.
    SCRIPT = "script"  # The top level.
    SPREAD = "..."
    STRINGS = "strings"  # The texts of a tagged template.
    SUPER_CALL = "super call"  # A class, `this`, and the arguments.
    SUPER_MEMBER = "super member"  # The object that holds the method, and a key.
    TAIL = "tail"  # A call whose result is returned.
    TYPE_OF = "typeof"
    UNREADABLE = "unreadable"  # The reason.
    VOID = "void"
    YIELD = "yield"
