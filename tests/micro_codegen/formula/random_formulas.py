"""Seeded formulas in PyTorch's spellings. Many are wrong for their dtypes or shapes, as what people type may be."""

import random
import re

UNARY = """
    abs neg negative sign relu floor ceil trunc round isnan isinf isfinite exp exp2 expm1 log log1p sqrt rsqrt
    reciprocal sigmoid tanh erf square logical_not bitwise_not clone"""
BINARY = """
    add sub subtract mul multiply div divide true_divide floor_divide remainder pow maximum minimum max min eq ne lt le
    gt ge logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor
    bitwise_left_shift bitwise_right_shift"""
ACTIVATIONS = "gelu silu elu selu softplus mish logsigmoid hardsigmoid hardswish hardtanh relu6 leaky_relu"
CASTS = "float half bfloat16 int long short char byte bool contiguous detach"
OPERATORS = "+ - * / // % ** & | ^ << >> < <= > >= == !="
REDUCTIONS = "sum mean amax amin var std"

# A, B and C stand for tensors, and N for a number.
FORMS = [
    *(form.format(name) for name in UNARY.split() for form in ("torch.{}(A)", "A.{}()")),
    *(form.format(name) for name in BINARY.split() for form in ("torch.{}(A, B)", "A.{}(B)")),
    *(f"F.{name}(A)" for name in ACTIVATIONS.split()),
    *(f"A.{name}()" for name in CASTS.split()),
    *(
        form.format(name)
        for name in REDUCTIONS.split()
        for form in ("A.{}(-1, keepdim=True)", "torch.{}(A, dim=0)", "A.{}(axis=-1)[..., None]", "A.{}()")
    ),
    *(
        form.format(operator)
        for operator in OPERATORS.split()
        for form in ("(A {} B)", "(A {} N)", "(N {} A)")
    ),
    *"""
    (-A); (~A); (A ** 2); (A ** 3); (A ** -2); (A ** 0.5); (2 ** A); (math.e ** A); (A * math.sqrt(2 / math.pi))
    torch.where(A > N, B, C); A.where(B < C, N); torch.where(A == N, 1, 0); torch.where(A >= B, C, N)
    A.masked_fill(B > 0, 3); A.clamp(N, 3); A.clamp(min=None, max=N); torch.clip(A, B, C); A.clamp_min(N)
    A.clamp_max(B); (A // (B | 1)); (A % (B | 1)); A.div(B | 1, rounding_mode="trunc"); (A >> (B & 7)); (A << (B & 7))
    torch.lerp(A, B, C); A.lerp(B, 0.25); A.div(B, rounding_mode="floor"); torch.div(A, N, rounding_mode="trunc")
    F.gelu(A, approximate="tanh"); F.elu(A, alpha=0.5); F.softplus(A, 2, threshold=3); F.leaky_relu(A, 0.2)
    A.to(B.dtype); A.type_as(B); A.to(dtype=torch.float16); A.type(torch.int16); A.to(int)
    A.to(torch.float8_e4m3fn).float(); (A * 200).to(torch.float8_e4m3fn); (A * 2e4).to(torch.float8_e5m2)
    A.max(); torch.min(A); A.max(-1, True).values; A.min(dim=0)[0]; A.sum(-1, True); A.sum(-1, dtype=torch.float32)
    A.var(-1, unbiased=False, keepdim=True); A.std(0, correction=0); A.mean(dim=(0, 1), keepdim=True)
    A.softmax(-1); torch.softmax(A, dim=0); F.log_softmax(A, dim=-1); F.softmax(A, -1, dtype=torch.float32)
    A.sum(-1).unsqueeze(-1); A.amax(0, keepdim=True).squeeze(0); A[..., :1]; A[-1]; A[None][0]
    torch.zeros_like(A); torch.ones_like(A); torch.full_like(A, 3); F.glu(pairs); pairs.chunk(2, dim=-1)[1]
    pairs.float().split(cols, -1)[0]; torch.cat((A, B), -1)[..., cols:]; torch.concat([A, B], dim=-1).chunk(2, -1)[0]
    """.strip().replace("\n", ";").split(";"),
]  # fmt: skip
FORMS = [form.strip() for form in FORMS]

SHAPES = {"x": "[rows, cols]", "z": "[rows, cols]", "w": "[cols]", "s": "[rows]", "pairs": "[rows, 2 * cols]", "k": ""}
LEAVES = ["x", "x", "x", "z", "z", "w", "s[:, None]", "pairs[:, 1::2]", "k"]
NUMBERS = ["0", "1", "2", "3", "-2", "0.1", "0.5", "2.5", "-1.5"]
FLOATS = ["float32", "float32", "float16", "bfloat16"]
OTHERS = ["bool", "uint8", "int8", "int16", "int32", "int64"]


def filled(form, tensor, dice):
    parts = {"A": tensor, "B": tensor, "C": tensor, "N": lambda: f"({dice.choice(NUMBERS)})"}
    return re.sub(r"\b[ABCN]\b", lambda letter: parts[letter[0]](), form)


def declared(expression, dtype):
    names = [name for name in SHAPES if re.search(rf"\b{name}\b", expression)]
    return "".join(f"{name}: {dtype()}{SHAPES[name]}\n" for name in names) + f"y = {expression}\n"


def simple_formula(form, dtype):
    """The form on its own, with all inputs in one dtype."""
    leaves = iter(["x", "z", "w"])
    return declared(filled(form, lambda: next(leaves), random.Random(form + dtype)), lambda: dtype)


def random_formula(seed):
    dice = random.Random(seed)

    def expression(depth):
        if depth == 0 or dice.random() < 0.2:
            return dice.choice(LEAVES)
        return filled(dice.choice(FORMS), lambda: expression(depth - 1), dice)

    dtypes = dice.choice([FLOATS, [dice.choice(FLOATS)], OTHERS, FLOATS + OTHERS])
    return declared(filled(dice.choice(FORMS), lambda: expression(2), dice), lambda: dice.choice(dtypes))
