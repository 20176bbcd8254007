"""How many items to pass over before the next one is taken: Algorithms S, X, Z and L.

Letters follow Knuth (TAOCP vol. 2, 3.4.2) and Vitter (ACM TOMS 11(1), 1985): n is the sample
size and t the number of items seen. The order of the arithmetic is PostgreSQL's, because a
different rounding would in time pick a different row.
"""

import math

from pgsample.sampling.jit import compiled
from pgsample.sampling.postgres.generators import GeneratorState, uniform

# Vitter's T: X is the faster algorithm until T * n items have been seen.
Z_THRESHOLD = 22.0


@compiled
def skip_s(source: GeneratorState, wanted: int, remaining: int) -> int:
    """Algorithm S with one draw per chosen item; mirrors BlockSampler_Next.

    The textbook draws once per item. Given that an item was passed over, the same draw is uniform
    below the chance p of that event, so shrinking p does the work of drawing again.
    """
    if wanted >= remaining:
        return 0
    v = uniform(source)
    skipped = 0
    p = 1.0 - wanted / remaining
    while v < p:
        skipped += 1
        p *= 1.0 - wanted / (remaining - skipped)
    return skipped


@compiled
def skip_x(source: GeneratorState, n: int, t: float) -> float:
    """Algorithm X: invert the skip's distribution by walking along it."""
    v = uniform(source)
    s = 0.0
    beyond = (t + 1.0 - n) / (t + 1.0)
    while beyond > v:
        s += 1.0
        beyond *= (t + 1.0 + s - n) / (t + 1.0 + s)
    return s


@compiled
def draw_w(source: GeneratorState, n: int) -> float:
    """Algorithm Z's state W; mirrors reservoir_init_selection_state."""
    return math.exp(-math.log(uniform(source)) / n)


@compiled
def skip_z(source: GeneratorState, n: int, t: float, w: float) -> tuple[float, float]:
    """Algorithm Z, which starts as X; returns the skip and the next W.

    Mirrors reservoir_get_next_S.
    """
    if t <= Z_THRESHOLD * n:
        return skip_x(source, n, t), w
    a = t - n + 1.0
    c = (t + 1.0) / a
    while True:
        u = uniform(source)
        x = t * (w - 1.0)
        s = float(math.floor(x))
        # The squeeze (Vitter 6.3). Its slack is itself a fresh W, which saves a draw.
        left = math.exp(math.log((u * c * c * (a + s)) / (t + x)) / n)
        right = (t + x) / (a + s) * a / t
        if left <= right:
            return s, right / left
        # The exact test, U <= f(S) / cg(X).
        y = u * (t + 1.0) / a * (t + s + 1.0) / (t + x)
        denominator = t if n < s else t - n + s
        for j in range(int(min(n, s))):
            y *= (t + s - j) / (denominator - j)
        w = draw_w(source, n)
        if math.exp(math.log(y) / n) <= (t + x) / t:
            return s, w


@compiled
def shrink_threshold(source: GeneratorState, n: int, threshold: float) -> float:
    """Algorithm L's W: the largest of n keys that are uniform below the last one."""
    return threshold * math.exp(math.log(uniform(source)) / n)


@compiled
def skip_l(source: GeneratorState, threshold: float) -> float:
    """Algorithm L (Li, ACM TOMS 20(4), 1994): wait for a key below the threshold."""
    return math.log(uniform(source)) / math.log1p(-threshold) // 1.0
