"""A graph network with attention, whose training gives the same bits on every run.

Usage: python3 examples/graph_attention.py [cpu|cuda]

A scatter with atomic additions rounds in another order each time, and so does the gradient of a gather.
Here both are calls of a `GroupBy`, which is made once for the graph.
"""

import sys
from collections.abc import Callable

import torch
from torch import Tensor, nn

import kvtool


class Graph:
    """Each node gets an edge to itself, so that group i is node i on both sides."""

    def __init__(self, nodes: int, sources: Tensor, targets: Tensor) -> None:
        loops = torch.arange(nodes, device=sources.device)
        self.by_source = kvtool.group_by(torch.cat([sources, loops]))
        self.by_target = kvtool.group_by(torch.cat([targets, loops]))


class Attention(nn.Module):  # type: ignore[misc]
    """Each node takes a weighted mean of its sources, with weights for each head that it learns."""

    def __init__(self, inputs: int, heads: int, outputs: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, heads * outputs)
        self.as_source = nn.Parameter(torch.randn(heads, outputs) / outputs)
        self.as_target = nn.Parameter(torch.randn(heads, outputs) / outputs)

    def forward(self, graph: Graph, features: Tensor) -> Tensor:
        nodes = self.project(features).unflatten(1, self.as_source.shape)
        offered = graph.by_source.expand((nodes * self.as_source).sum(2))
        wanted = graph.by_target.expand((nodes * self.as_target).sum(2))
        weights = graph.by_target.softmax(nn.functional.leaky_relu(offered + wanted, 0.2))
        messages = weights[:, :, None] * graph.by_source.expand(nodes)
        return graph.by_target.sum(messages, dtype=messages.dtype).flatten(1)


def train(device: str, prepare: Callable[[nn.Module], nn.Module] = lambda layer: layer) -> Tensor:
    """The losses and the last weights, from learning which of four communities each node is in.

    `prepare` may be `torch.compile`.
    """
    torch.manual_seed(1)
    nodes, edges, communities = 1000, 20_000, 4
    sources = torch.randint(nodes, (edges,), device=device)
    targets = (sources + communities * torch.randint(nodes, (edges,), device=device)) % nodes
    graph = Graph(nodes, sources, targets)
    truth = torch.eye(communities, device=device).repeat(nodes // communities, 1)
    features = truth + torch.randn_like(truth)
    layer = prepare(Attention(communities, heads=2, outputs=communities // 2).to(device))
    optimiser = torch.optim.Adam(layer.parameters(), lr=0.1)
    losses = []
    for _ in range(20):
        optimiser.zero_grad()
        loss = nn.functional.mse_loss(layer(graph, features), truth)
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
    return torch.cat([torch.stack(losses), *(each.detach().flatten() for each in layer.parameters())])


if __name__ == "__main__":
    place = sys.argv[1] if len(sys.argv) > 1 else "cuda" if torch.cuda.is_available() else "cpu"
    first, second = train(place), train(place)
    print(f"loss {first[0]:.3f} -> {first[19]:.3f}; the same bits twice: {torch.equal(first, second)}")
