"""Random names from the grammars of C++ and Rust. libiberty has no coverage to guide the fuzzer into its corners."""

import random
import re

# The alternatives of each rule, the simplest first. <x> stands for the rule x.
GRAMMAR = {
    "symbol": "_Z<encoding> _Z<encoding> _Z<encoding>.cold.1 _GLOBAL__I__Z<encoding> _R<path> _R<path><path>.llvm.1",
    "encoding": "<name><type> <name><type><type> <name><type>Q<expr> TV<type> Th8_<encoding> GV<name> TC<type>0_<type> "
    "GR<name>_ TA<argument> GTt<encoding> TH<name>",
    "name": "<word> N<prefix><word>E NK<prefix><word><arguments>E <word><arguments> St<word> Z<encoding>E<name>_1 "
    "Z<encoding>Ed0_<name> Z<encoding>Es",
    "prefix": "1a S_ T_ <prefix><word> <prefix><arguments> DT<expr>E <word>M 12_GLOBAL__N_1",
    "word": "1f 1gB3tag C1 CI1<type> D2 lt cl cv<type> li1x Ut_ Ul<type>E_ UlTy<type>E0_ DC1a1bE W1m1f L1f v11x",
    "arguments": "IiE I<argument>E I<argument><argument>E I<argument>Q<expr>E",
    "argument": "i <type> X<expr>E Li1E J<argument><argument>E JE L_Z<encoding>E Tn<type><argument> L<type>n1E",
    "type": "i v Dn Da T_ T0_ S_ S0_ S2_ Ss P<type> R<type> O<type> K<type> F<type><type>E DoF<type>vRE Dp<type> "
    "A3_<type> A<expr>_<type> M<type><type> DT<expr>E <name> T_<arguments> Dv4_<type> U1q<type> DO<expr>EFvvE DF16_",
    "expr": "fp_ T_ Li1E pl<expr><expr> ng<expr> cl<expr><expr>E sZ<expr> sP<argument>E sp<expr> sr<type><word> "
    "dt<expr><word> cv<type><expr> qu<expr><expr><expr> il<expr>E tl<type>di1a<expr>E nw_<type>E flpl<expr> "
    "fLpl<expr><expr> st<type> sc<type><expr> gs<expr> on<word> u1x<argument>E tr L_Z<encoding>E",
    "path": "C1a Cs1_1a Nv<path>1f NC<path>s_0 Nv<path>u6_f_1gaa M<path><rust> X<path><rust><path> Y<rust><path> "
    "I<path><generic>E I<path><generic><generic>E B_ B0_ B4_",
    "generic": "h <rust> L_ L0_ K<const>",
    "const": "j1_ p b1_ c41_ an1_ B_ offffffffffffffffff_",
    "rust": "h z <path> A<rust><const> S<rust> T<rust><rust>E RL0_<rust> O<rust> FG_UKC<rust>E<rust> FG0_E<rust> "
    "DG_<path>p1a<rust>EL_ B1_",
}


def expand(rng, rule, depth):
    choices = GRAMMAR[rule].split()
    text = rng.choice(choices) if depth > 0 else choices[0]
    return re.sub(r"<(\w+)>", lambda inner: expand(rng, inner[1], depth - 1), text)


def random_names(count):
    rng = random.Random(1)
    return (expand(rng, "symbol", rng.randrange(3, 9)).encode() for _ in range(count))


def tokens():
    return {token for rule in GRAMMAR.values() for token in re.split(r"<\w+>| ", rule) if len(token) > 1}
