from selffix.core.records.traffic import Traffic
from selffix.views.web.pages.charts import WIDTH, chart, start_of

HOUR = 3600


def test_a_swap_is_marked_between_the_hours_before_and_after_it():
    hours = [(2 * HOUR, Traffic(calls=10_000, failures=1)), (4 * HOUR, Traffic(calls=5000))]
    drawn = chart(hours, [(3.5 * HOUR, "swap")], 0, 24 * HOUR)
    before, after = drawn.bars
    assert before.x < drawn.marks[0].x < after.x
    assert before.calls == 2 * after.calls
    assert before.failures > 1
    assert after.failures == 0


def test_a_month_is_drawn_in_a_few_bars_that_lose_no_call():
    drawn = chart([(n * HOUR, Traffic(calls=1)) for n in range(721)], [], 0, 720.5 * HOUR)
    assert len(drawn.bars) <= 48
    assert sum(bar.traffic.calls for bar in drawn.bars) == 721
    assert drawn.bars[-1].x + drawn.bar_width <= WIDTH


def test_a_young_chart_is_short_and_marks_close_in_time_keep_their_heads_apart():
    swaps = [(23.5 * HOUR, "swap"), (23.51 * HOUR, "rollback")]
    since = start_of([time for time, _ in swaps], 0, 24 * HOUR)
    swap, rollback = chart([], swaps, since, 24 * HOUR).marks
    assert (since, round(rollback.head - swap.head)) == (19 * HOUR, 9)
