"""Following a topic's presence."""


class Roster:
    """The list that a client's events give it. Each change must fit the list before it."""

    def __init__(self, client):
        self.client = client
        self.members = None
        self.events = []

    def wait_for(self, members):
        while self.members != set(members) or self.events[-1].more:
            self.apply(self.client.next("presence"))

    def apply(self, change):
        assert change.snapshot == (self.members is None)
        self.members = self.members or set()
        assert self.members.isdisjoint(change.joined) and self.members.issuperset(change.left)
        self.members = self.members.union(change.joined).difference(change.left)
        self.events.append(change)
