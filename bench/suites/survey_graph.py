"""Every verb of graphical models and CRFs, on inputs that nothing was tuned to."""

import contextlib
import pickle
from functools import partial
from pathlib import Path

import numpy as np

import latens
from harness import Cost, Job, Survey, Verb, close
from latens import crf, graph
from suites import _graph_answers as answers
from suites import _graph_peers as peers
from suites import _graph_problems as problems
from suites._agrum import import_agrum
from suites._graph_problems import evidence, frame, net, net_parts, picture, picture_parts
from suites.graph import end_to_end

TITLE = "Survey: graphical models and CRFs"
PEERS = ["pyagrum", "pandas", "PyMaxflow", "python-crfsuite"]

VARIABLES, LEAVES, ROWS = (8, 500, 5000), (8, 20_000, 200_000), (3, 3000, 30_000)
PIXELS, TOKENS = (30, 3000, 30_000), (10, 5000, 50_000)
COLUMNS, SWEEPS, PEER_ROWS = 60, 20, 20
ENTRIES = 54  # in a table of `net`, on average


def timed_only(function, *arguments, **options):
    """For a job with no peer, or whose answer is random."""
    return Job(partial(function, *arguments, **options), answer=lambda _: 0)


def making_a_net(function, *arguments):
    return Job(partial(function, *arguments), answers.entries)


def saved(model, name="model.uai"):
    model.save(name)
    return name


def given_options(given):
    return [word for pair in given.items() for word in ("--given", "=".join(pair))]


def tree(n, k=3):
    return graph.pairwise(*problems.tree_parts(n, k))


def web(n):
    return graph.pairwise(*problems.web_parts(n))


def reads(entries, passes=1):
    """The cost of a job that uses each of so many entries, for each unit of size, in each pass."""
    return lambda n: Cost(passes * entries * n, 8 * entries * n)


def models():
    def from_pairs(n):
        _, edges, tables = problems.tree_parts(n)
        return timed_only(graph.Model, [3] * n, list(zip(edges.tolist(), tables, strict=True)))

    def from_lists(n):
        states, parents, tables = net_parts(n)
        lists = {name: table.tolist() for name, table in tables.items()}
        return making_a_net(graph.bayes_net, states, parents, lists)

    def condition_command(n):
        return ["graph", "condition", saved(tree(n)), "--given", "0=1", "-o", "rest.uai"]

    agrum = {"pyAgrum": lambda n: making_a_net(peers.agrum_net, net_parts(n))}
    on_nets = partial(Verb, sizes=VARIABLES, cost=reads(2 * ENTRIES), peer_sizes=2)
    yield on_nets(
        "bayes_net", latens=lambda n: making_a_net(graph.bayes_net, *net_parts(n)), peers=agrum
    )
    yield on_nets("bayes_net, lists", latens=from_lists, peers=agrum)
    yield Verb("Model, tiny factors", VARIABLES, from_pairs, cost=reads(18))
    yield Verb(
        "pairwise",
        LEAVES,
        lambda n: timed_only(graph.pairwise, *problems.tree_parts(n)),
        cost=reads(28),
    )
    yield Verb(
        "grid",
        LEAVES,
        lambda n: timed_only(graph.grid, *picture_parts(n, 5), log=True),
        cost=reads(10),
    )
    yield on_nets(
        "pickle", latens=lambda n: timed_only(lambda m: pickle.loads(pickle.dumps(m)), net(n))
    )
    yield on_nets("condition", latens=lambda n: timed_only(net(n).condition, evidence(net(n))))
    yield on_nets("do", latens=lambda n: timed_only(net(n).do, evidence(net(n))))
    yield Verb(
        "condition, tree",
        LEAVES,
        lambda n: timed_only(tree(n).condition, {0: 1}),
        command=condition_command,
        cost=reads(28),
    )


def files(ending, agrum_knows):
    name, cost = f"model.{ending}", lambda n: Cost(0, 28 * ENTRIES * n)

    def saving(function, *arguments):
        return Job(partial(function, *arguments), lambda _: answers.entries(graph.load(name)))

    def agrum_save(n):
        return saving(import_agrum().saveBN, peers.agrum_net(net_parts(n)), name)

    def agrum_load(n):
        return making_a_net(import_agrum().loadBN, saved(net(n), name))

    to_six_places = close(0, 1e-5)
    yield Verb(
        f"save {ending}",
        VARIABLES,
        lambda n: (saving if agrum_knows else timed_only)(net(n).save, name),
        {"pyAgrum": agrum_save} if agrum_knows else {},
        lambda n: ["graph", "convert", saved(net(n), "from.uai"), "-o", name],
        cost,
        to_six_places,
        peer_sizes=2,
    )
    if ending != "dot":
        yield Verb(
            f"load {ending}",
            VARIABLES,
            lambda n: making_a_net(graph.load, saved(net(n), name)),
            {"pyAgrum": agrum_load} if agrum_knows else {},
            cost=cost,
            agree=to_six_places,
            peer_sizes=2,
        )


ANSWERS = {
    "log_z": lambda found: found,
    "marginals": end_to_end,
    "decode": lambda found: found.log_weight,
}
AGRUM_VERBS = ("log_z", "marginals")  # its mpe fails on much of this evidence


def query(verb, name="", sizes=VARIABLES, cost=None, **shape):
    def ours(n):
        model = net(n, **shape)
        return Job(partial(getattr(model, verb), evidence(model)), ANSWERS.get(verb, lambda _: 0))

    def agrum(n):
        return peers.agrum_query(net_parts(n, **shape), verb, evidence(net(n, **shape)))

    def command(n):
        model = net(n, **shape)
        return ["graph", verb.replace("_", "-"), saved(model), *given_options(evidence(model))]

    beside = {"pyAgrum": agrum} if verb in AGRUM_VERBS else {}
    cost = cost or reads(ENTRIES, 3)
    return Verb(verb + name, sizes, ours, beside, command, cost, close(1e-7, 1e-9), peer_sizes=2)


def refusal(make):
    def refuse(model):
        with contextlib.suppress(latens.LimitError):
            model.marginals()
            raise AssertionError("the model was not refused")

    return lambda n: timed_only(refuse, make(n))


def queries():
    yield from map(query, ["plan", "log_z", "marginals", "factor_marginals", "decode"])
    yield query(
        "marginals", ", 41 states", (5, 20, 200), reads(170_000, 3), most_states=41, reach=3
    )
    yield Verb(
        "joint",
        VARIABLES,
        lambda n: timed_only(net(n).joint, ["part_1", f"part_{n - 1}"]),
        command=lambda n: ["graph", "joint", saved(net(n)), "--targets", f"part_1,part_{n - 1}"],
        cost=reads(ENTRIES),
    )
    for verb in ("marginals", "decode"):
        yield Verb(
            f"{verb}, tree",
            LEAVES,
            lambda n, verb=verb: timed_only(getattr(tree(n), verb)),
            command=lambda n, verb=verb: ["graph", verb, saved(tree(n))],
            cost=reads(15, 2),
        )
    yield Verb(
        "marginals, tree of 101 states",
        (5, 100, 1000),
        lambda n: timed_only(tree(n, 101).marginals),
        cost=reads(101**2, 2),
    )
    yield Verb(
        "sample",
        ROWS,
        lambda n: timed_only(net(COLUMNS).sample, n, seed=1),
        {"pyAgrum": lambda n: timed_only(peers.agrum_sample(net_parts(COLUMNS), n))},
        lambda n: ["graph", "sample", saved(net(COLUMNS)), "--draws", n, "--seed", 1],
        lambda n: Cost(12 * COLUMNS * n, 4 * COLUMNS * n),
        peer_sizes=2,
    )
    yield Verb("refuse a grid", (10**4, 10**5, 10**6), refusal(lambda n: picture(n, 2)))
    yield Verb("refuse a web", (10**3, 10**4, 10**5), refusal(web))


def table_file(table):
    table.to_csv("rows.csv", index=False)
    return "rows.csv"


def by_rows(verb, name, sizes=ROWS, shape=lambda n: (COLUMNS, n), form=lambda table: table):
    def table(n):
        return frame(net(shape(n)[0]), shape(n)[1], 0.6)

    def ours(n):
        run = partial(getattr(net(shape(n)[0]), verb), form(table(n)))
        return Job(run, lambda found: ANSWERS[verb](found)[:PEER_ROWS].copy())

    def agrum(n):
        return peers.agrum_rows(net_parts(shape(n)[0]), verb, table(n), PEER_ROWS)

    def command(n):
        files = saved(net(shape(n)[0])), "--evidence", table_file(table(n))
        return ["graph", verb.replace("_", "-"), *files]

    return Verb(
        f"{verb}, {name}",
        sizes,
        ours,
        {"pyAgrum": agrum} if verb in AGRUM_VERBS else {},
        command if name in ("strings", "wide") else None,
        lambda n: Cost(ENTRIES * np.prod(shape(n)), 8 * np.prod(shape(n))),
        close(1e-7, 1e-9),
        peer_sizes=1 if name == "wide" else 2,
    )


def rows():
    for verb in ANSWERS:
        yield by_rows(verb, "strings")
    yield by_rows("log_z", "categories", form=lambda table: table.astype("category"))
    yield by_rows("log_z", "dicts", (3, 1000, 10_000), form=lambda table: table.to_dict("records"))
    yield by_rows("marginals", "wide", (8, 200, 2000), lambda n: (n, 50))


def inexact(verb, method, name, make, cost, beside=None, sweeps=SWEEPS):
    options = {"method": method, "max_iter": sweeps, "tol": 0, "seed": 1}
    words = ["--method", method, "--max-iter", sweeps, "--tol", 0, "--seed", 1]
    if verb == "decode":
        ours, theirs, agree = lambda found: found.states, np.ravel, answers.mostly_equal
    else:
        ours, theirs = graph.Marginals.to_numpy, answers.by_pixel
        agree = answers.on_average_within(0.05)
    return Verb(
        f"{method}, {name}",
        PIXELS,
        lambda n: Job(partial(getattr(make(n), verb), **options), ours),
        {peer: lambda n, job=job: Job(job(n), theirs) for peer, job in (beside or {}).items()},
        (lambda n: ["graph", verb, saved(make(n)), *words]) if make is web else None,
        reads(cost, sweeps),
        agree,
        peer_sizes=2,
    )


def approximations():
    five = partial(picture, k=5)
    in_numpy = {"mean_field": peers.numpy_mean_field, "gibbs": peers.numpy_gibbs}
    for method, passes in {"bp": 1, "trw": 1, "mean_field": 1, "gibbs": 8, "wmb": 1}.items():
        beside, sweeps = {}, 2 if method == "wmb" else SWEEPS
        if peer := in_numpy.get(method):
            beside["NumPy"] = lambda n, peer=peer: peer(*picture_parts(n, 5), SWEEPS)
        yield inexact("marginals", method, "picture", five, 40 * passes, beside, sweeps)
        yield inexact("marginals", method, "web", web, 36 * passes, sweeps=sweeps)
    yield Verb(
        "cut",
        PIXELS,
        lambda n: Job(partial(picture(n, 2).decode, method="cut"), lambda found: found.states),
        {"PyMaxflow": lambda n: Job(peers.maxflow_cut(*picture_parts(n, 2)), np.ravel)},
        cost=reads(8),
    )
    for method in ("expansion", "swap"):
        beside = {"PyMaxflow": lambda n, m=method: peers.maxflow_moves(*picture_parts(n, 5), m, 3)}
        yield inexact("decode", method, "picture", five, 40, beside, sweeps=3)
    yield inexact("decode", "trws", "picture", five, 40)
    for method in ("trws", "icm", "local"):
        yield inexact("decode", method, "web", web, 36)


def learning():
    def tables_of(name, sizes, shape, missing, beside, **options):
        def table(n):
            return frame(net(shape(n)[0]), shape(n)[1], missing)

        def ours(n):
            run = partial(graph.fit, net(shape(n)[0]), table(n), **options)
            return Job(run, lambda fitted: answers.entries(fitted.model))

        def agrum(n):
            return making_a_net(peers.agrum_count(net_parts(shape(n)[0]), table(n)))

        words = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        return Verb(
            f"fit, {name}",
            sizes,
            ours,
            {"pyAgrum": agrum} if beside else {},
            lambda n: ["graph", "fit", saved(net(shape(n)[0])), table_file(table(n)), *words],
            lambda n: Cost(3 * np.prod(shape(n)), 8 * np.prod(shape(n))),
            peer_sizes=2,
        )

    def markov(method, n):
        model = picture(30, 3)
        draws = np.array(model.sample(n, seed=1))
        return timed_only(graph.fit, model, draws, method=method, l2=0.1, max_iter=SWEEPS)

    def loglinear(method, n):
        return timed_only(graph.fit_loglinear, problems.examples(n), method=method, max_iter=10)

    yield tables_of("complete", ROWS, lambda n: (COLUMNS, n), 0, True, prior=1)
    yield tables_of("wide", (8, 200, 2000), lambda n: (n, 50), 0, True, prior=1)
    for missing in (0.05, 0.4):
        name, options = f"{missing:.0%} missing", {"prior": 1, "max_iter": 5, "tol": 0}
        yield tables_of(name, (10, 500, 5000), lambda n: (COLUMNS, n), missing, False, **options)
    for method in ("exact", "bp", "pseudo"):
        yield Verb(f"fit, Markov, {method}", (10, 500, 5000), partial(markov, method))
        yield Verb(f"fit_loglinear, {method}", (2, 30, 300), partial(loglinear, method))


def results():
    shown = {
        "marginals": lambda model: model.marginals(),
        "draws": lambda model: model.sample(50, seed=1),
        "factor marginals": lambda model: model.factor_marginals(),
        "fit": lambda model: graph.fit(model, frame(model, 50, 0)),
    }
    for name, make in shown.items():
        yield Verb(
            f"to_pandas, {name}",
            (8, 200, 2000),
            lambda n, make=make: timed_only(make(net(n)).to_pandas),
        )
    yield Verb("dict of marginals", VARIABLES, lambda n: timed_only(dict, net(n).marginals()))
    yield Verb(
        "print marginals",
        LEAVES,
        lambda n: timed_only(
            lambda parts: repr(graph.pairwise(*parts).marginals()), problems.tree_parts(n)
        ),
    )


def sentence_file(rows, labels):
    def line(row, label):
        fields = (f"{k}={v}" if isinstance(v, str) else f"{k}:{v}" for k, v in row.items())
        return "\t".join([label, *fields]) + "\n"

    texts = ("".join(map(line, *pair)) for pair in zip(rows, labels, strict=True))
    Path("rows.txt").write_text("\n".join(texts))
    return "rows.txt"


def tagging(name, n_labels, length):
    data = partial(problems.sentences, n_labels=n_labels, length=length)
    verb = partial(
        Verb,
        sizes=TOKENS,
        cost=lambda n: Cost(n * n_labels * (n_labels + 5), 60 * n),
        agree=answers.no_less_accurate,
    )

    def model():
        return crf.fit(*data(TOKENS[1]), max_iter=10).model

    def tagger():
        return peers.crfsuite_train(*data(TOKENS[1]), 10)

    def scored(n, run, labels=lambda found: found):
        return Job(run, lambda found: answers.count_right(labels(found), data(n)[1]))

    def fit(n):
        run = partial(crf.fit, *data(n), max_iter=10)
        return scored(n, run, lambda fitted: fitted.model.decode(data(n)[0]).labels)

    def train(n):
        run = partial(peers.crfsuite_train, *data(n), 10)
        return scored(n, run, lambda own: map(own.tag, data(n)[0]))

    def tag(n):
        own, rows = tagger(), data(n)[0]
        return scored(n, lambda: [own.tag(sequence) for sequence in rows])

    def each(n):
        own, rows = model(), data(n)[0]
        return scored(n, lambda: [own.decode(sequence).labels for sequence in rows])

    def likeliest(n, run, names, probs):
        return scored(n, run, lambda found: [np.take(names, np.argmax(probs(found), axis=1))])

    def marginals(n):
        own = model()
        return likeliest(n, partial(own.marginals, data(n)[0]), own.labels, lambda m: m.probs)

    def their_marginals(n):
        own = tagger()
        run = partial(peers.crfsuite_marginals, own, data(n)[0])
        return likeliest(n, run, own.labels(), np.array)

    def command(word, n):
        return ["crf", word, saved(model(), "model.crf"), sentence_file(*data(n))]

    yield verb(
        f"crf fit, {name}",
        latens=fit,
        peers={"CRFsuite": train},
        command=lambda n: ["crf", "fit", sentence_file(*data(n)), "--max-iter=10", "-o", "m.crf"],
        peer_sizes=2,
    )
    yield verb(
        f"crf decode, {name}",
        latens=lambda n: scored(n, partial(model().decode, data(n)[0]), lambda found: found.labels),
        peers={"CRFsuite": tag},
        command=partial(command, "decode"),
    )
    yield verb(f"crf decode each, {name}", latens=each, peers={"CRFsuite": tag})
    yield verb(
        f"crf marginals, {name}",
        latens=marginals,
        peers={"CRFsuite": their_marginals},
        command=partial(command, "marginals"),
        peer_sizes=2,
    )


def crf_files():
    def model(n):
        return crf.fit(*problems.sentences(n), max_iter=3).model

    yield Verb("crf save", TOKENS, lambda n: timed_only(model(n).save, "model.crf"))
    yield Verb("crf load", TOKENS, lambda n: timed_only(crf.load, saved(model(n), "model.crf")))
    yield Verb(
        "crf read",
        TOKENS,
        lambda n: timed_only(crf.read, sentence_file(*problems.sentences(n))),
        cost=lambda n: Cost(0, 110 * n),
    )


def tables():
    formats = {"uai": False, "bif": True, "bifxml": True, "uai.gz": False, "dot": False}
    yield Survey(
        "Graphs: models and files",
        [*models(), *(verb for pair in formats.items() for verb in files(*pair))],
        "The size is the number of variables. A net's variables have 2 to 5 named states and up to "
        "three parents. A tree's have 3 states, and a table for each edge.",
    )
    yield Survey(
        "Graphs: exact queries",
        [*queries(), *rows(), *results()],
        f"A fifth of a net is observed. Tables of evidence have {COLUMNS} columns, or if wide 50 "
        f"rows, with 60% of the cells missing; pyAgrum's time is scaled from {PEER_ROWS} rows.",
    )
    yield Survey(
        "Graphs: approximations and learning",
        [*approximations(), *learning()],
        f"{SWEEPS} sweeps, or 3 rounds of moves. A picture has 5 labels and a Potts table, and a "
        "web has two random edges for each variable. NumPy's Gibbs sampler draws single pixels. "
        "A fit with gaps makes 5 EM updates.",
    )
    yield Survey(
        "Chain CRFs",
        [*tagging("45 labels", 45, 14), *tagging("2 rows a sequence", 9, 2), *crf_files()],
        "The size is the number of rows, each a dict of five features. A fit makes 10 iterations.",
    )
