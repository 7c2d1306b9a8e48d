"""Small decks that exercise every device and option, each with the analyses to compare with ngspice."""

AC, NOISE = "ac dec 2 10 10g", "noise v(o) V1 dec 1 1 1g"
MOSFETS = """
.model n nmos(vto=0.7 kp=110u gamma=0.4 phi=0.7 lambda=0.04 ld=0.1u rd=20 rs=10 tnom=25 tox=14n
+ cgso=220p cgdo=200p cgbo=700p cbd=20f cbs=30f)
.model pch pmos(vto=-0.8 uo=200 tox=20n gamma=0.57 phi=0.8 lambda=0.05 is=1e-15 rsh=30
+ cj=0.5m mj=0.45 cjsw=0.3n mjsw=0.3 pb=0.9 cgso=300p cgdo=300p)"""
JFETS = """
.model nj njf(beta=1.3m betatce=-0.5 rd=1 rs=1 lambda=2.25m vto=-3 vtotc=-2.5m is=33f xti=3
+ cgd=1.6p pb=0.9 fc=0.5 cgs=2.4p kf=1e-17 af=1.1)
.model pj pjf(beta=0.6m vto=-1.5 lambda=0.01 tcv=2m bex=-1.5 eg=1.2 cgs=3p cgd=1p tnom=20)"""
SIMPLE_AMPLIFIER = """
.subckt oa p m o
Rin p m 1g
G1 0 x p m 100u
R1 x 0 1g
C1 x 0 5.3p
D1 x h clamp
D2 l x clamp
Vh h 0 4.4
Vl l 0 -4.4
E1 d 0 x 0 1
Ro d o 50
.model clamp d
.ends"""
# The structure is that of Boyle, Cohn, Pederson and Solomon (1974), with POLY sources as vendors write it.
BOYLE = """
Vp p 0 15
Vn n 0 -15
.subckt boyle plus minus vp vn out
Q1 c1 minus e1 input
Q2 c2 plus e2 input
Rc1 vp c1 4.4k
Rc2 vp c2 4.4k
C1 c1 c2 4.7p
Re1 e1 tail 2.4k
Re2 e2 tail 2.4k
Iee tail vn 25u
Ree tail mid 8meg
Rp vp vn 18k
Egnd mid 0 poly(2) (vp,0) (vn,0) 0 0.5 0.5
Ga a 0 c1 c2 190u
Gcm 0 a tail mid 6n
R2 a sense 100k
Vb sense 0 0
C2 a b 30p
Fb b mid poly(5) Vb Vc Ve Vlp Vln 0 10e6 -10e6 10e6 10e6 -10e6
Ro2 b mid 100
Vlim b drive 0
Ro1 drive out 50
Dc out high clamp
De low out clamp
Vc vp high 2
Ve low vn 2
Hlim limit 0 Vlim 1k
Dlp limit lp clamp
Dln ln limit clamp
Vlp lp 0 25
Vln 0 ln 25
.model input npn(is=8e-16 bf=100)
.model clamp d(is=8e-16 rs=1)
.ends"""

DECKS = {
    "drifting parts": (
        "V1 i 0 1 AC 1 PULSE(0 1 1u 1u 1u 20u 50u)\nR1 i a 1k tc1=4m tc2=10u\nL1 a b 5m tc1=2m m=2\n"
        "C1 b 0 2n tc1=-3m m=3\nR2 b o 3k rm m=2\nR3 o 0 2k noisy=0 tc1=1m\nC2 o 0 1n\n"
        ".model rm r(tc1=-1m tnom=50)",
        ["op", AC, NOISE, "tran 1u 100u"],
    ),
    "filter": (
        "V1 i 0 AC 1 30\nR1 i a 50\nL1 a b 1m\nV2 b c AC 0.2\nC1 c 0 1u\nL2 c o 2m\n"
        "C3 a o 10n\nI1 o a AC 1m\nRL o 0 1k",
        ["ac dec 5 1 1meg"],
    ),
    "transformer": (
        "V1 i 0 AC 1 SIN(0 1 10k)\nR1 i a 50\nL1 a 0 1m\nL2 o 0 4m\nL3 0 t 2m\nK1 L1 L2 0.9\nK2 L1 L3 0.7\n"
        "K3 L2 L3 0.6\nRL o 0 1k\nC1 o 0 10n\nR3 t 0 100",
        ["ac dec 2 10 10meg", "tran 3u 300u"],
    ),
    "perfect transformer": (
        "V1 i 0 AC 1 SIN(0 1 1k)\nR1 i a 50\nL1 a 0 1\nL2 o 0 9\nK1 L1 L2 1\nRL o 0 1meg",
        ["ac dec 2 1 100k", "tran 30u 3m"],
    ),
    "waveforms": (
        "V1 a 0 SIN(1 2 30k 10u 20k 45)\nV2 b 0 EXP(0 1 5u 10u 50u 5u)\nV3 c 0 PWL(5u 1 20u 3 21u -1 60u 0)\n"
        "I4 0 d PULSE(0 1m 5u 2u 3u 10u 30u) m=2\nV5 e 0 PWL(0 0 10u 1 25u 0) r=0 td=4u\n"
        "Ra a o 1k\nRb b o 1k\nRc c o 1k\nRd d o 1k\nRe e o 1k\nC1 o 0 5n",
        ["op", "tran 1u 100u"],
    ),
    "default waveforms": (
        "V1 a 0 SIN(0 1)\nV2 b 0 PULSE(1 2)\nV3 c 0 EXP(0 1)\nV4 d 0 DC 3 PULSE(0 1 10.5u 0 0 20u)\n"
        "Ra a o 1k\nRb b o 1k\nRc c o 1k\nRd d o 1k\nC1 o 0 5n",
        ["op", "tran 1u 100u"],
    ),
    "controlled sources": (
        "V1 i 0 1 AC 1 SIN(1 1 20k)\nR1 i a 1k\nC1 a 0 3n\nE1 b a i a 3\nV2 b c 0.5\nR2 c 0 2k\n"
        "F1 0 d V2 2\nR3 d 0 500\nG1 d e c a 1m m=2\nR4 e 0 300\nH1 o e V2 700\nR5 o a 5k",
        ["dc V1 -1 1 1", "ac dec 2 10 10meg", NOISE, "tran 1u 100u"],
    ),
    "gyrator": (
        "V1 i 0 1 AC 1 SIN(1 1 20k)\nG0 0 a i 0 1m\nG1 a 0 o 0 2m\nG2 0 o a 0 2m\nI1 0 o 1m",
        ["dc V1 -1 1 1", "ac dec 1 10 1k", "tran 1u 100u"],
    ),
    "ideal integrators": (
        "V1 i 0 1 AC 1 PULSE(1 2 1u 1u 1u 1 2)\nG1 0 a i o 1m\nC1 a 0 10n\nG2 0 b a o 1m\nC2 b 0 5n\n"
        "G3 0 o b o 1m\nC3 o 0 1n",
        ["op", "ac dec 2 1m 1meg", "tran 1u 100u"],
    ),
    "behavioural sources": (
        "V1 i 0 0.7 AC 1 SIN(0.7 0.5 20k)\nR1 i a 1k\nC1 a 0 3n\n"
        "B1 b 0 V=tanh(v(a))*exp(v(i,a))+sqrt(v(a))/(2+sin(v(i)))+ln(v(i))*temper/100+atan(v(a))\n"
        "B2 0 c I=1m*(v(b)>1.2 ? v(b)*v(b) : 1.44)+i(V1)*cos(v(a))+1m*max(v(a),0.6)*abs(v(i)-0.9)\n"
        "R2 c 0 1k\nE1 d 0 POLY(2) a 0 c 0 0.1 1 -0.5 0.2 0.3 0.1\nE2 e 0 TABLE {v(a)} = (0,0) (0.8,2) (2,3)"
        "\nB3 f 0 V=v(a)^2.5+sinh(v(a))-cosh(v(i))+asinh(v(b))+tan(v(a)/2)\nR3 d o {1k*(1+v(a))}\nR4 o e 2k",
        ["dc V1 0.25 1.5 0.125", "ac dec 2 10 10meg", "tran 1u 100u"],
    ),
    "a source that reads the time": (
        "B1 a 0 V=(time>41.5u)*(time<43.5u)+(time>60u)*sin(2e5*(time-60u))\nR1 a o 1k\nC1 o 0 5n",
        ["tran 1u 100u"],
    ),
    "switches": (
        "V1 i 0 0 AC 1 SIN(0 2 20k)\nR1 i 0 1k\nV2 p 0 5 AC 1\nS1 p o i 0 sw\nR2 o 0 1k\nC1 o 0 2n\n"
        "W1 p b V1 csw\nR3 b 0 1k\nC2 b 0 2n\n.model sw sw(vt=0.55 vh=0.3 ron=500 roff=1meg)\n"
        ".model csw csw(it=0.55m ih=0.4m ron=300)",
        ["dc V1 -2 2 0.1", "dc V1 2 -2 -0.1", "ac dec 1 10 10meg", "tran 1u 100u"],
    ),
    "diode": (
        "V1 a 0 0\nR1 a b 100\nD1 b 0 d area=3\n.model d d(is=2n n=1.8 rs=4 xti=2 eg=0.69 cjo=1p)",
        ["dc V1 -5 5 0.25", "dc temp -50 150 25"],
    ),
    "rectifier": (
        "V1 a 0 1 AC 1 SIN(0 3 20meg)\nR1 a o 100\nD1 o 0 d\n"
        ".model d d(is=2.7n n=1.84 rs=0.6 ikf=44m cjo=4p m=0.33 vj=0.5 isr=1.6n nr=2.5 tt=11n kf=1e-14)",
        ["dc V1 -5 10 0.25", AC, NOISE, "tran 1n 100n"],
    ),
    "zener": (
        "V1 a 0 8 AC 1\nR1 a o 470\nD1 0 o z\n.model z d(is=1n n=1.3 rs=2 bv=5.1 ibv=5m "
        "nbv=2 tcv=1m cjo=99p)",
        ["dc V1 -3 12 0.25", AC, NOISE],
    ),
    "wide zeners": (
        "V1 a 0 8 AC 1\nR1 a o 470\nD1 0 o z 4\nR2 a b 470\nD2 0 b z m=3\n"
        ".model z d(is=1n bv=5.1 ibv=5m cjo=50p ikf=1m kf=1e-14 af=1.2)",
        ["dc V1 -3 12 0.25", AC, NOISE],
    ),
    "saturation": (
        "V1 a 0 0\nV2 p 0 5\nR1 a b 100\nR2 p c 22\nQ1 c b 0 BC846B",
        ["dc V1 -2 5 0.1"],
    ),
    "reversed pnp": ("V1 e 0 0\nI1 b 0 50u\nQ1 0 b e BC856B", ["dc V1 -0.8 3 0.1"]),
    "base charge": (
        "I1 0 b 0\nV2 c 0 3\nQ1 c b 0 q\n"
        ".model q npn(is=1f bf=80 rb=300 rbm=20 ikf=5m vaf=40 xtb=1.5 ise=10f tnom=50 nk=0.7)",
        ["dc I1 1u 1m 20u"],
    ),
    "bipolar amplifier": (
        "V1 i 0 1.2 AC 1 SIN(1.2 1.5 2meg)\nV2 p 0 6\nR1 i b 1k\nQ1 c b e BC846B\nR2 p c 2.2k\nR3 e 0 470\n"
        "Q2 0 c o BC856B m=2\nR4 p o 1k",
        [AC, NOISE, "tran 10n 1u"],
    ),
    "integrated bipolars": (
        "V1 i 0 1 AC 1 SIN(1 1 20meg)\nV2 p 0 5\nV3 s 0 -1\nR1 i b 1k\nQ1 c b e s n 3\nR2 p c 4k\nR3 e 0 1k\n"
        "Q2 o c t s l area=2 m=2\nR4 p t 1k\nR5 o 0 1k\n"
        ".model n npn(is=1f rb=200 re=3 rc=50 cje=1p cjc=0.5p cjs=2p mjs=0.4 tf=0.3n tr=5n kf=1e-14 af=1.3\n"
        "+ ikf=4m ikr=1m isc=1f itf=2m xtf=2 irb=10u rbm=20)\n"
        ".model l pnp(is=1f bf=30 rb=100 cje=0.3p cjc=1p cjs=3p mjs=0.3 vjs=0.6 tf=20n vaf=50)",
        ["dc V1 0 4 0.1", AC, NOISE, "tran 1n 100n"],
    ),
    "schmitt trigger": (
        "V1 i 0 0\nV2 p 0 9\nR1 i b 1k\nQ1 c b e BC846B\nR2 p c 3.3k\nR3 c d 10k\nR4 d 0 10k\n"
        "Q2 o d e BC846B\nR5 p o 2.2k\nR6 e 0 1k",
        ["dc V1 6 0 -0.05"],
    ),
    "jfets": (
        "V1 i 0 0 AC 1 SIN(0 4 20meg)\nV2 p 0 12\nR1 i g 1k\nJ1 d g s nj 2\nR2 p d 2k\nR3 s 0 1k\n"
        f"J2 0 s o pj m=2\nR4 p o 10k\nJ3 0 i r nj\nR5 r s 5k{JFETS}",
        ["dc V1 -5 0.5 0.25", AC, NOISE, "tran 1n 100n"],
    ),
    "inverter": (
        "V1 g 0 2.3 AC 1 PULSE(0 5 1n 0.5n 0.5n 4n 20n)\nV2 p 0 5\nR1 g a 2k\nM1 o a 0 0 n w=10u l=2u\n"
        f"M2 o a p p pch w=20u l=2u m=2 ad=40p as=50p pd=40u ps=50u nrd=2\nC1 o 0 50f{MOSFETS}",
        ["dc V1 0 5 0.05", AC, NOISE, "tran 0.1n 10n"],
    ),
    "pass gate": (
        "V1 s 0 0.5 AC 1 SIN(2 2.5 200meg)\nV2 g 0 3\nV3 b 0 -0.2\nM1 s g o b n w=5u l=1u\n"
        f"R1 o g 20k{MOSFETS}",
        ["dc V1 -0.8 5 0.1", AC, NOISE, "tran 0.1n 10n"],
    ),
    "doped channels": (
        "V1 g 0 0\nV2 p 0 5\nV3 b 0 -1\nM1 o g 0 b n w=10u l=2u\nM2 o g p p pch w=20u l=2u\nR1 o 0 50k\n"
        "M3 p g t b metal\nR2 t 0 10k\n.model n nmos(nsub=5e16 tox=30n nss=1e10)\n"
        ".model pch pmos(nsub=1e16 tox=30n tpg=-1 uo=250)\n"
        ".model metal nmos(nsub=1e16 tox=50n tpg=0 phi=0.7)",
        ["dc V1 0 5 0.1"],
    ),
    "floating sources": (
        "V1 a b 2\nV2 c b 1\nL1 c d 1m\nR1 a 0 1k\nR2 d 0 3k\nC1 a d 1u\nI1 b 0 1m\nX1 d a half\n"
        ".subckt half x y\nR1 x m 2k\nD1 m y di\n.model di d\n.ends",
        ["dc V1 -3 3 0.5"],
    ),
    "held nodes": (
        "V1 i 0 1\nR1 i a 1k\nC1 a 0 10n\nR2 a b 1k\nR3 b o 1k\nC2 o 0 5n\nD1 o 0 d\n.model d d(cjo=1n)\n"
        ".ic v(a)=3 v(o)=-1",
        ["op", "tran 1u 100u 1u", "tran 1u 100u 1u uic"],
    ),
    "charged parts": (
        "V1 p 0 5\nR1 p a 1k\nC1 a b 10n ic=2\nC2 b 0 20n ic=-1\nC3 a 0 5n\nL1 b c 2m ic=3m\nR2 c 0 100\n"
        "L2 o 0 1m ic=-1m\nK1 L1 L2 0.5\nR3 o 0 200\nQ1 p a e BC846B\nR4 e 0 10k",
        ["ac dec 1 10 1meg", "tran 1u 100u 1u uic"],
    ),
    **{
        f"latch set by {node}": (
            "V1 p 0 5\nR1 p a 1k\nR2 p b 1k\nR3 a c 10k\nR4 b d 10k\nQ1 a d 0 BC846B\nQ2 b c 0 BC846B\n"
            f".nodeset v({node})=0",
            ["op", "dc V1 5 3 -1"],
        )
        for node in "ab"
    },
    "options": (
        "V1 i 0 -3 AC 1\nR1 i o 100meg\nD1 o 0 d\nQ1 0 o e q\nR2 e i 50meg\nR3 i t 1meg tc1=4m\n"
        "R4 t 0 1meg\n.model d d\n.model q npn\n.options gmin=1n tnom=60",
        ["dc V1 -5 5 1", "ac dec 1 0.1 1k"],
    ),
    "shunted nodes": (
        "V1 i 0 -3 AC 1\nR1 i o 100meg\nD1 o 0 d\nC1 o f 1n\n.model d d(rs=1k)\n.options rshunt=300meg",
        ["op", "ac dec 1 0.1 1k"],
    ),
    "active filter": (
        "V1 i 0 AC 1 SIN(0 5.5 500)\nR1 i a 11k\nR2 a b 15k\nC1 a o 33n\nC2 b 0 4.7n\nX1 b o o oa\n"
        f"RL o 0 2k{SIMPLE_AMPLIFIER}",
        ["dc V1 -7 7 1", "ac dec 2 10 10meg", NOISE, "tran 40u 4m"],
    ),
    "boyle amplifier": (
        f"V1 i 0 0.1 AC 1 SIN(0 2 10k)\nR1 i m 1k\nR2 m o 10k\nRL o 0 2k\nX1 0 m p n o boyle{BOYLE}",
        ["dc V1 -2 2 0.25", "ac dec 2 1 10meg", NOISE, "tran 2u 200u"],
    ),
    "boyle at its current limit": (
        f"V1 i 0 5\nRL o 0 100\nX1 i o p n o boyle{BOYLE}",
        ["op", "dc V1 -5 5 1"],
    ),
}
