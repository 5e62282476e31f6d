"""The feeds of arrays, images, texts, graphs and events. Each computes what its domain encodes."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from adareg.domains import arrays, events
from adareg.domains.arrays import ArrayEncoder, Unchanged
from adareg.domains.frozen import PREFIX, Frozen
from adareg.domains.graphs import MAX_DEGREE, Graphs
from adareg.domains.images import CHANNELS, Images
from adareg.domains.sparse import SparseMatrices
from adareg.domains.texts import Texts, load_tokenizer
from adareg.domains.trees import Trees
from adareg.io.pixel_ranges import PixelRange
from adareg.networks import as_network, variables_from
from adareg.pipeline.serving.feeds import Arrays, Feed, Step, batch_of, feed_of

Layout = Mapping[str, Any]

TOKENIZER = "tokenizer.json"
FAR = 100  # Spreads from 0. Beyond that, float32 would round away too much of a spread.

ARRAY = (
    "Take the array that is under `keys`, or with no keys, the data itself. Subtract any `offset`, "
    "in float64, from each example. NaN is a missing value, except for your own model."
)
IMAGES = (
    "Give pixels as (batch, height, width, channels), on the scale of the training images. Turn a "
    "file upright by its EXIF, put it on white, and make it grey or RGB. Scale it with a bicubic "
    "filter until it covers the size, crop the centre, and map its 0 and 255 to `black` and "
    "`white`. If there is a `pixel_range`, first map values of more than 8 bits from that range "
    "to 0..255, and round and clip them."
)
TOKENS = (
    "Encode the text in `columns`, or the pair of texts, with tokenizer.json and the library "
    "tokenizers. The file adds the special tokens and truncates. A missing text is empty. Give "
    "the ids, the type ids and true for each token, padded on the right with 0, 0 and false."
)
SPARSE = (
    "Give a CSR matrix of `num_columns` columns, without repeated entries: its `indices`, its "
    "`data`, and the number of entries in each row. Add one more entry of 0 at the end, which "
    "belongs to no row, since an input cannot be empty."
)
GRAPHS = (
    "List the nodes of all the graphs, graph after graph, and each graph's number of them. An edge "
    "is its sender and its receiver, counted from 0 through all those nodes. List an undirected "
    "edge both ways. Add one edge (-1, -1), which is ignored, since an input cannot be empty."
)
EVENTS = (
    "Sort each sequence by time, and take the gap before each event, with NaN for the first. Dates "
    "count in seconds. A mark is its position in `marks`, from 1, or 0 if it is not there. Keep "
    "the last `max_length` events, pad on the right with 0, and give each sequence's length. The "
    "outputs describe the event after the last."
)


def offsets_for(centres: Any, spreads: Any) -> np.ndarray:
    centres, spreads = np.asarray(centres, float), np.asarray(spreads, float)
    return np.where((spreads > 0) & (np.abs(centres) / FAR > spreads), centres, 0)


def row(values: Any) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32).reshape(1, -1)


def tokenizer_file(encoder: Any) -> dict[str, bytes]:
    return {TOKENIZER: load_tokenizer(encoder.tokenizer, encoder.max_length).to_str().encode()}


def _standardised(encoder: ArrayEncoder, values: jax.Array, offset: Any = 0.0) -> Arrays:
    scaled = (jax.lax.collapse(values, 1) - row(np.subtract(encoder.centre, offset))) * row(
        encoder.scale
    )
    return {"numbers": jnp.nan_to_num(scaled).clip(-arrays.BOUND, arrays.BOUND), "tokens": ()}


def _offset_of(encoder: ArrayEncoder) -> np.ndarray:
    return offsets_for(encoder.centre, [scale and 1 / scale for scale in encoder.scale])


def _array_step(keys: list[str], dtype: str, shape: list[int], offset: Any = 0.0) -> Step:
    kept = np.reshape(offset, shape).tolist() if np.any(offset) else None
    makes = {"/".join(keys) or "x": (dtype, batch_of(*shape))}
    return Step("array", makes, ARRAY, {"keys": keys, "offset": kept})


def _image_step(shape: list[int], shown: PixelRange, layout: Layout) -> Step:
    settings = {"black": shown.low, "white": shown.high, "image_size": layout.get("image_size")}
    settings["pixel_range"] = PixelRange.parse(layout.get("pixel_range"))
    return Step("images", {"x": ("float32", batch_of(*shape))}, IMAGES, settings)


@feed_of.register
def _array(domain: arrays.Arrays, layout: Layout) -> Feed:
    encoder, offset = domain.encoder, _offset_of(domain.encoder)
    are_images = len(encoder.shape) == 3 and encoder.shape[2] in CHANNELS
    if "pixel_range" in layout or (are_images and not offset.any()):
        step, offset = _image_step(encoder.shape, PixelRange(0, 255), layout), 0 * offset
    else:
        step = _array_step([], "float32", encoder.shape, offset)
    return Feed([step], lambda weights, inputs: _standardised(encoder, inputs["x"], offset))


@feed_of.register
def _unchanged(domain: Unchanged, layout: Layout) -> Feed:
    encoder = domain.encoder
    step = _array_step([], jax.dtypes.canonicalize_dtype(encoder.dtype).name, encoder.shape)
    return Feed([step], lambda weights, inputs: inputs["x"])


@feed_of.register
def _tree(domain: Trees, layout: Layout) -> Feed:
    encoder = domain.encoder
    leaves, structure = jax.tree.flatten_with_path(encoder.layout, lambda x: isinstance(x, list))
    offset = _offset_of(encoder) if domain.is_dense else np.zeros(0)
    ends = np.cumsum([np.prod(shape, dtype=int) for _, (_, *shape) in leaves])
    steps = [
        _array_step(
            [each.key for each in path],
            "float32" if domain.is_dense else jax.dtypes.canonicalize_dtype(dtype).name,
            shape,
            own,
        )
        for (path, (dtype, *shape)), own in zip(leaves, np.split(offset, ends), strict=False)
    ]

    def prepare(weights: Arrays, inputs: Arrays) -> Any:
        values = [inputs[name] for step in steps for name in step.makes]
        if not domain.is_dense:
            return jax.tree.unflatten(structure, values)
        joined = jnp.hstack([each.reshape(each.shape[0], -1) for each in values])
        return _standardised(encoder, joined, offset)

    return Feed(steps, prepare)


@feed_of.register
def _images(domain: Images, layout: Layout) -> Feed:
    encoder, shown = domain.encoder, PixelRange(domain.encoder.low, domain.encoder.high)

    def prepare(weights: Arrays, inputs: Arrays) -> jax.Array:
        scaled = jnp.nan_to_num((inputs["x"] - shown.low) / shown.width)
        return scaled.clip(0, 1) if encoder.clips else scaled

    return Feed([_image_step(encoder.shape, shown, layout)], prepare)


@feed_of.register
def _texts(domain: Texts, layout: Layout, suffix: str = "") -> Feed:
    encoder, length = domain.encoder, f"length{suffix}"
    dtypes = {"tokens": "int32", "segments": "int32", "present": "bool"}
    makes = {name + suffix: (dtype, batch_of(length)) for name, dtype in dtypes.items()}
    settings = {"columns": encoder.columns, "max_length": encoder.max_length}
    return Feed(
        [Step("tokens", makes, TOKENS, settings, (f"{length} <= {encoder.max_length}",))],
        lambda weights, inputs: {name: inputs[name + suffix] for name in dtypes},
        files=tokenizer_file(encoder),
    )


@feed_of.register
def _frozen(domain: Frozen, layout: Layout) -> Feed:
    parts: list[Any] = domain.inner.parts()
    feeds = [feed_of(parts[0], layout), *(_texts(second, layout, "_2") for second in parts[1:])]

    def prepare(weights: Arrays, inputs: Arrays) -> Arrays:
        network = as_network(domain.config, layers="native")
        own = variables_from(network, {name: weights[PREFIX + name] for name in domain.pretrained})
        outputs = (
            f.select(network.evaluate(own, f.prepare(weights, inputs)), inputs) for f in feeds
        )
        vectors = [jax.lax.collapse(each, 0, each.ndim - 1) for each in outputs]
        return _standardised(domain.encoder, jnp.hstack(Frozen.compared(*vectors)))

    return Feed([step for feed in feeds for step in feed.steps], prepare, files=feeds[0].files)


@feed_of.register
def _sparse(domain: SparseMatrices, layout: Layout) -> Feed:
    encoder, count = domain.encoder, len(domain.encoder.centred)
    makes = {"indices": ("int32", "entries"), "data": ("float32", "entries")}
    makes["counts"] = "int32", "batch"

    def prepare(weights: Arrays, inputs: Arrays) -> Arrays:
        kept, centred = jnp.array(encoder.columns), jnp.array(encoder.centred, jnp.int32)
        batch, owners = inputs["counts"].shape[0], _owners(inputs["counts"], inputs["data"])
        columns = jnp.searchsorted(kept, inputs["indices"]).clip(max=encoder.width - 1)
        values = jnp.where(kept[columns] == inputs["indices"], inputs["data"], 0)
        # The centred columns become an entry in every row. The last place takes all the others.
        places = jnp.full(encoder.width, count).at[centred].set(jnp.arange(count))[columns]
        full = jnp.zeros((batch, count + 1)).at[owners, places].add(values, mode="drop")
        full = full[:, :count] - row(encoder.centre)
        values = jnp.concatenate([jnp.where(places < count, 0, values), full.reshape(-1)])
        columns = jnp.concatenate([columns, jnp.broadcast_to(centred, full.shape).reshape(-1)])
        values = jnp.nan_to_num(values * jnp.array(encoder.scale)[columns])
        return {
            "rows": jnp.concatenate([owners, jnp.repeat(jnp.arange(batch), count)]),
            "columns": columns,
            "values": values.clip(-encoder.bound, encoder.bound),
            "counts": inputs["counts"],
        }

    return Feed([Step("sparse", makes, SPARSE, {"num_columns": encoder.num_columns})], prepare)


@feed_of.register
def _graphs(domain: Graphs, layout: Layout) -> Feed:
    encoder = domain.encoder
    makes = {"node_counts": ("int32", "batch"), "edges": ("int32", "edges, 2")}
    if encoder.attributes:
        makes["node_attributes"] = "float32", f"nodes, {encoder.attributes.width}"
    if encoder.labels:
        makes["node_labels"] = "int32", "nodes"

    def prepare(weights: Arrays, inputs: Arrays) -> Arrays:
        parts, labels = [], inputs.get("node_labels")
        count = inputs["node_attributes" if labels is None else "node_labels"].shape[0]
        senders, receivers = jnp.where(inputs["edges"] < 0, count, inputs["edges"]).T
        if encoder.by_degree:
            labels = jnp.zeros(count, int).at[receivers].add(1, mode="drop").clip(max=MAX_DEGREE)
        if labels is not None:
            parts.append(labels[:, None] == np.array([encoder.labels]))
        if encoder.attributes:
            parts.append(_standardised(encoder.attributes, inputs["node_attributes"])["numbers"])
        nodes = jnp.pad(jnp.hstack(parts, dtype=jnp.float32), ((0, 1), (0, 0)))
        ends = {"senders": senders, "receivers": receivers, "node_counts": inputs["node_counts"]}
        return {"nodes": nodes, "graph": _owners(inputs["node_counts"], nodes), **ends}

    unread = " The model was trained without node labels, so give zeros." * encoder.by_degree
    return Feed([Step("graphs", makes, GRAPHS + unread, {"by_degree": encoder.by_degree})], prepare)


@feed_of.register
def _events(domain: events.EventSequences, layout: Layout) -> Feed:
    timeline, marks = domain.encoder.timeline, domain.encoder.marks
    makes = {"gaps": ("float32", batch_of("length")), "marks": ("int32", batch_of("length"))}
    makes["lengths"] = "int32", "batch"
    settings = {"marks": marks.labels if marks else [], "max_length": timeline.max_length}

    def prepare(weights: Arrays, inputs: Arrays) -> Arrays:
        gaps = inputs["gaps"]
        logs = (
            jnp.log(jnp.where(gaps == 0, timeline.tie, gaps)) - timeline.centre
        ) / timeline.spread
        return {
            "gaps": jnp.nan_to_num(logs).clip(-events.BOUND, events.BOUND),
            "is_first": jnp.isnan(gaps),
            "elapsed": jnp.minimum(jnp.cumsum(jnp.nan_to_num(gaps) / timeline.mean, 1), 1e9),
            "marks": inputs["marks"],
        }

    def last(outputs: jax.Array, inputs: Arrays) -> jax.Array:
        return outputs[jnp.arange(outputs.shape[0]), inputs["lengths"] - 1]

    return Feed([Step("events", makes, EVENTS, settings)], prepare, last)


def _owners(counts: jax.Array, items: jax.Array) -> jax.Array:
    """The row of each item. Any after the last row's belong to one more."""
    starts = jnp.zeros(items.shape[0], jnp.int32).at[jnp.cumsum(counts)].add(1, mode="drop")
    return jnp.cumsum(starts)
