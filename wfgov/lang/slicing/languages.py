"""The kind of each built-in function of JavaScript and of Rhai."""

from __future__ import annotations

from wfgov.lang.slicing import library as kinds
from wfgov.lang.slicing.calls import Library, Model


def _table(names_of: dict[Model, str], prefix: str = "") -> dict[str, Model]:
    return {prefix + name: model for model, names in names_of.items() for name in names.split()}


JAVASCRIPT = Library(
    functions=_table(
        {
            kinds.examines: "Number parseInt parseFloat isNaN isFinite "
            "Number.isInteger Number.isFinite Number.isNaN "
            "Number.isSafeInteger Number.parseInt Number.parseFloat Date.now "
            "Date.parse Math.min Math.max Math.floor Math.ceil Math.round Math.abs Math.trunc "
            "Math.sign Math.pow Math.sqrt Math.log Math.log2 Math.random Math.imul",
            kinds.computes: "String String.fromCharCode Symbol",
            kinds.formats: "JSON.stringify",
            kinds.parses: "structuredClone Date Error TypeError RangeError "
            "encodeURIComponent encodeURI",
            kinds.validates: "JSON.parse URL decodeURIComponent decodeURI",
            kinds.makes_pattern: "RegExp",
            kinds.inspects: "Array.isArray",
            kinds.truthy: "Boolean",
            kinds.lists_keys: "Object.keys",
            kinds.ignores: "console.log console.error console.warn console.info",
            kinds.freezes: "Object.freeze",
            kinds.passes: "Promise.resolve",
            kinds.copies: "Object.values",
            kinds.joins: "Promise.all",
            kinds.settles: "Promise.allSettled",
            kinds.regroups: "Object.entries",
            kinds.indexes: "Object.fromEntries Set Map",
            kinds.merges: "Object.assign",
            kinds.makes_from: "Array.from",
            kinds.makes_array: "Array",
        }
    ),
    methods=_table(
        {
            kinds.joins_texts: "join",
            kinds.computes: "trim trimStart "
            "trimEnd toLowerCase toUpperCase toString toFixed padStart padEnd repeat substring "
            "substr charAt toISOString getTime",
            kinds.examines: "includes indexOf lastIndexOf startsWith endsWith charCodeAt "
            "codePointAt localeCompare",
            kinds.matching(kinds.examines): "test",
            kinds.matching(kinds.formats): "replace replaceAll",
            kinds.matching(kinds.parses): "match",
            kinds.parses: "split matchAll search normalize toLocaleString",
            kinds.copies: "slice toReversed values",
            kinds.has: "has",
            kinds.picks: "at get",
            kinds.flattens: "flat",
            kinds.concatenates: "concat",
            kinds.regroups: "entries",
            kinds.appends: "push unshift",
            kinds.rearranges: "pop shift splice reverse fill delete clear",
            kinds.keeps: "add set",
            kinds.visits: "forEach",
            kinds.maps: "map",
            kinds.maps_flat: "flatMap",
            kinds.filters: "filter",
            kinds.searches: "some every findIndex findLastIndex",
            kinds.finds: "find findLast",
            kinds.folds: "reduce reduceRight",
            kinds.sorts: "sort toSorted",
            kinds.continues: "then",
            kinds.recovers: "catch finally",
        }
    ),
    copies_values=False,
    uncounted=frozenset({"console"}),
)


_RHAI = _table(
    {
        kinds.computes: "to_string to_debug to_json to_lower to_upper min max sub_string range",
        kinds.examines: "contains starts_with ends_with to_int to_float abs sign floor ceiling "
        "round sqrt is_odd is_even is_zero",
        kinds.splits: "split",
        kinds.parses: "split_rev chars to_chars",
        kinds.validates: "parse_int parse_float",
        kinds.inspects: "type_of",
        kinds.measures: "len is_empty",
        kinds.lists_keys: "keys",
        kinds.ignores: "print debug",
        kinds.copies: "values extract",
        kinds.picks: "get",
        kinds.appends: "push",
        kinds.merges: "append mixin fill_with",
        kinds.rearranges: "pop shift insert remove reverse clear truncate chop pad set",
        kinds.rewrites: "trim replace crop make_lower make_upper",
        kinds.visits: "for_each",
        kinds.maps: "map",
        kinds.filters: "filter",
        kinds.searches: "some all",
        kinds.finds: "find",
        kinds.reduces: "reduce reduce_rev",
        kinds.sorts: "sort",
        kinds.by_pointer: "call",
    }
)
RHAI = Library(_RHAI, _RHAI, copies_values=True, uncounted=frozenset({"print", "debug"}))
