"""Each asserts how a call is refused, and returns the message."""

from mc2_tiling import plan_call


def refused_by_tiling(given, rule):
    result = plan_call(given)
    assert (result["status"], result["rule"], result["valid"], "tile_m" in result) == ("failed", rule, False, False)
    return result["violations"][0]["message"]


def refused_by_the_entry_point(given, rules):
    result = plan_call(given)
    assert (result["status"], result["call_rules_broken"], result["valid"]) == ("ok", rules, False)
    return result["violations"][0]["message"]
