"""The names of JavaScript's standard library, up to ECMAScript 2026 and with V8's additions.

Every list here is one of things that are known to be safe in some way. A global or a member that
is on none of them is not followed. A test holds the lists of inherited names against Node.
"""

from __future__ import annotations

from enum import StrEnum
from typing import Final

from wfgov.lang.values import (
    BOOL,
    COMPUTED,
    FLOAT,
    INF,
    NAN,
    NIL,
    NUMBER,
    OTHER,
    STR,
    Func,
    Unknown,
    Value,
)


def _names(text: str, owner: str = "") -> frozenset[str]:
    return frozenset(owner + name for name in text.split())


class Native(StrEnum):
    """The engine's own objects that have no name. Each is the target of a `Func`."""

    PROMISE = "#promise"  # It holds what awaiting it gives.
    ITERATOR = "#iterator"  # It holds its collection, and "keys", "values" or "entries".
    REGEX = "#regex"  # It holds its source.
    BOUND = "#bound"  # It holds a function, its `this` and its first arguments.
    RESOLVE = "#resolve"  # It holds the cell of its promise.
    GETTER = "#getter"  # It holds a function, and stands in a class for what that gives.
    REJECT = "#reject"
    OBJECT_PART = "#object part"  # `Object`, its prototype, or a method of that prototype.
    METHOD = "#method"  # A method or a constructor of any kind of data.
    DATA_PART = "#data part"  # The same, or the prototype of any kind of data.
    LIBRARY = "#library"  # Whatever those lead to, which includes `Function`.


OBJECT_PART: Final = Func(Native.OBJECT_PART)
METHOD: Final = Func(Native.METHOD)
DATA_PART: Final = Func(Native.DATA_PART)
LIBRARY: Final = Func(Native.LIBRARY)
INTRINSICS: Final = frozenset(x.target for x in (OBJECT_PART, METHOD, DATA_PART, LIBRARY))
NOT_FUNCTIONS: Final = frozenset({Native.PROMISE, Native.ITERATOR, Native.REGEX})

# What values inherit.
OBJECT_READERS: Final = _names(
    "hasOwnProperty isPrototypeOf propertyIsEnumerable toString toLocaleString"
)
OF_OBJECTS: Final = OBJECT_READERS | _names(
    "constructor __proto__ valueOf __defineGetter__ __defineSetter__ __lookupGetter__ "
    "__lookupSetter__"
)
OF_ARRAYS: Final = OF_OBJECTS | _names(
    "length at concat copyWithin entries every fill filter find findIndex findLast findLastIndex "
    "flat flatMap forEach includes indexOf join keys lastIndexOf map pop push reduce reduceRight "
    "reverse shift slice some sort splice toReversed toSorted toSpliced unshift values with "
    "raw"  # The texts of a tagged template have it.
)
OF_PRIMITIVES: Final = OF_OBJECTS | _names(
    "length anchor at big blink bold charAt charCodeAt codePointAt concat endsWith fixed fontcolor "
    "fontsize includes indexOf isWellFormed italics lastIndexOf link localeCompare match matchAll "
    "normalize padEnd padStart repeat replace replaceAll search slice small split startsWith "
    "strike sub substr substring sup toLocaleLowerCase toLocaleUpperCase toLowerCase toUpperCase "
    "toWellFormed trim trimEnd trimLeft trimRight trimStart toExponential toFixed toPrecision"
)
OF_COLLECTIONS: Final = OF_OBJECTS | _names(
    "size add clear delete difference entries forEach get getOrInsert getOrInsertComputed has "
    "intersection isDisjointFrom isSubsetOf isSupersetOf keys set symmetricDifference union values"
)
OF_PROMISES: Final = OF_OBJECTS | _names("then catch finally")
OF_ITERATORS: Final = OF_OBJECTS | _names(
    "next return throw drop every filter find flatMap forEach map reduce some take toArray"
)
REGEX_FIELDS: Final = _names(
    "dotAll flags global hasIndices ignoreCase lastIndex multiline source sticky unicode "
    "unicodeSets"
)
OF_REGEXES: Final = OF_OBJECTS | REGEX_FIELDS | _names("compile exec test")
OF_NATIVES: Final[dict[object, frozenset[str]]] = {
    Native.PROMISE: OF_PROMISES,
    Native.ITERATOR: OF_ITERATORS,
    Native.REGEX: OF_REGEXES,
}
OF_DATA: Final = OF_ARRAYS | OF_PRIMITIVES
OF_FUNCTIONS: Final = OF_OBJECTS | _names("length name prototype arguments caller apply bind call")
OF_CONSTRUCTORS: Final = OF_FUNCTIONS | _names(
    "assign create defineProperties defineProperty entries freeze fromEntries groupBy hasOwn is "
    "getOwnPropertyDescriptor getOwnPropertyDescriptors getOwnPropertyNames getOwnPropertySymbols "
    "getPrototypeOf setPrototypeOf isExtensible isFrozen isSealed keys preventExtensions seal "
    "values from fromAsync isArray of fromCharCode fromCodePoint raw isFinite isInteger isNaN "
    "isSafeInteger parseFloat parseInt EPSILON MAX_SAFE_INTEGER MAX_VALUE MIN_SAFE_INTEGER "
    "MIN_VALUE NaN NEGATIVE_INFINITY POSITIVE_INFINITY captureStackTrace isError prepareStackTrace "
    "stackTraceLimit all allSettled any race reject resolve try withResolvers escape input "
    "lastMatch lastParen leftContext rightContext"
)
OF_LIBRARY: Final = (OF_DATA | OF_COLLECTIONS | OF_CONSTRUCTORS | {"message"}).union(
    *OF_NATIVES.values(), (f"${x}" for x in "123456789_&+`'")
)
"""Every name that can be reached from data, through prototypes and constructors."""
REFLECTIVE: Final = OF_OBJECTS | _names("prototype arguments callee caller")
"""On an object of any class, these may lead to the library or to a running function."""
HOOKS: Final = _names(
    "toString toLocaleString valueOf toJSON then join exec toISOString __proto__ next return"
)
"""The engine calls or follows these by itself."""

ERRORS: Final = _names("Error EvalError RangeError ReferenceError SyntaxError TypeError URIError")
CONSTANTS: Final[dict[str, Value]] = {
    "Infinity": Unknown(FLOAT, COMPUTED, INF, INF),
    "NaN": Unknown(NAN, COMPUTED),
    "Number.NaN": Unknown(NAN, COMPUTED),
    **dict.fromkeys(
        _names("E LN10 LN2 LOG10E LOG2E PI SQRT1_2 SQRT2", "Math.")
        | _names(
            "EPSILON MAX_SAFE_INTEGER MAX_VALUE MIN_SAFE_INTEGER MIN_VALUE NEGATIVE_INFINITY "
            "POSITIVE_INFINITY",
            "Number.",
        ),
        Unknown(FLOAT, COMPUTED),
    ),
}

_READERS_BY_RESULT = {
    BOOL: _names("isNaN isFinite Object.hasOwn Object.is Object.isFrozen URL.canParse")
    | _names("isFinite isInteger isNaN isSafeInteger", "Number.")
    | _names("hasOwnProperty isPrototypeOf propertyIsEnumerable", "Object.prototype."),
    NUMBER | NAN: _names("parseInt parseFloat Number.parseInt Number.parseFloat")
    | _names("now parse UTC", "Date.")
    | _names(
        "abs acos acosh asin asinh atan atan2 atanh cbrt clz32 cos cosh exp expm1 fround hypot "
        "imul log log10 log1p log2 pow random sign sin sinh sqrt tan tanh",
        "Math.",
    ),
    STR: _names("atob btoa decodeURI decodeURIComponent encodeURI encodeURIComponent escape")
    | _names("unescape String.fromCharCode String.fromCodePoint String.raw")
    | {"Object.prototype.toString"},
    NIL: _names("clearInterval clearTimeout Error.captureStackTrace")
    | _names(
        "assert count debug dir error group groupCollapsed groupEnd info log table time timeEnd "
        "trace warn",
        "console.",
    ),
    STR | OTHER: _names("Date"),
    OTHER: _names("BigInt Symbol Symbol.for TextDecoder TextEncoder URL URLSearchParams")
    | _names(
        "Collator DateTimeFormat ListFormat NumberFormat PluralRules RelativeTimeFormat Segmenter",
        "Intl.",
    ),
}
READERS: Final = {name: found for found, names in _READERS_BY_RESULT.items() for name in names}
"""Functions that change and keep nothing, and call only hooks; with the kinds that they give."""

MODELLED: Final = (
    ERRORS
    | _names("Array Boolean Map Number Promise RegExp Set String")
    | _names("setTimeout structuredClone JSON.parse JSON.stringify")
    | _names("from isArray of", "Array.")
    | _names("ceil floor max min round trunc", "Math.")
    | _names(
        "assign create entries freeze fromEntries getPrototypeOf groupBy keys seal values",
        "Object.",
    )
    | _names("all allSettled any race reject resolve", "Promise.")
)
"""Functions with a model of their own. It may still turn down the operands."""

GENERAL: Final = (
    _names("Object AggregateError ArrayBuffer Uint8Array queueMicrotask setInterval")
    | _names("WeakMap WeakRef WeakSet")
    | _names("Array.fromAsync Map.groupBy Promise.try Promise.withResolvers")
    | {"Object.prototype.toLocaleString"}
    | _names(
        "defineProperties defineProperty getOwnPropertyNames isExtensible isSealed "
        "preventExtensions setPrototypeOf",
        "Object.",
    )
    | frozenset(f"Array.prototype.{x}" for x in OF_ARRAYS - OF_OBJECTS - {"length", "raw"})
)
"""Functions that can do no more than the general path allows: none of them reads a prototype or
runs text as code."""

HOLDERS: Final = _names("Array.prototype Intl JSON Math Object.prototype console")
"""Objects that are not functions, and whose members are known by name."""

NAMED: Final = frozenset({*READERS, *MODELLED, *GENERAL, *HOLDERS})
OPTIONAL: Final = (
    _names("Intl TextDecoder TextEncoder URL URLSearchParams WeakRef atob btoa console")
    | _names("clearInterval clearTimeout queueMicrotask setInterval setTimeout structuredClone")
    | _names("Array.fromAsync Error.captureStackTrace Intl.Segmenter Map.groupBy Object.groupBy")
    | _names("Promise.try Promise.withResolvers URL.canParse")
    | {name for name in READERS if name.startswith("console.")}
)
"""An engine may lack these."""
GLOBALS: Final = frozenset(name for name in NAMED | CONSTANTS.keys() if "." not in name)
