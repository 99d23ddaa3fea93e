"""Joining things that overlap."""

from collections.abc import Hashable, Iterable


def connected[T: Hashable](groups: Iterable[Iterable[T]]) -> list[list[T]]:
    """The groups, with any two that share a member joined. Members keep the order in which they first came."""
    leader: dict[T, T] = {}

    def leader_of(member: T) -> T:
        while (above := leader.setdefault(member, member)) != member:
            leader[member] = leader[above]
            member = above
        return member

    for group in groups:
        leaders = [leader_of(member) for member in group]
        for other in leaders:
            leader[other] = leaders[0]
    joined: dict[T, list[T]] = {}
    for member in list(leader):
        joined.setdefault(leader_of(member), []).append(member)
    return list(joined.values())
