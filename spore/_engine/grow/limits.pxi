# Limits on a tree's size that weigh one split against another: best-first growth, and cost-complexity pruning.


cdef struct FoundSplit:
    double decrease  # a split's gain, times its node's weight
    int32_t node


cdef inline bint is_better(FoundSplit a, FoundSplit b) noexcept nogil:
    return a.decrease > b.decrease or (a.decrease == b.decrease and a.node < b.node)


@cython.final
cdef class SplitHeap:
    """A binary heap of splits that are found, but not yet taken."""
    cdef list memory
    cdef FoundSplit *heap
    cdef Py_ssize_t count

    def __init__(self, Py_ssize_t capacity):
        self.memory = []
        self.heap = <FoundSplit *>allocate(self.memory, capacity * sizeof(FoundSplit))

    cdef void push(self, FoundSplit split) noexcept nogil:
        cdef Py_ssize_t place = self.count
        self.count += 1
        while place and is_better(split, self.heap[(place - 1) // 2]):
            self.heap[place] = self.heap[(place - 1) // 2]
            place = (place - 1) // 2
        self.heap[place] = split

    cdef int32_t pop_best(self) noexcept nogil:
        cdef int32_t node = self.heap[0].node
        cdef Py_ssize_t place = 0, child = 1
        self.count -= 1
        cdef FoundSplit last = self.heap[self.count]
        while child < self.count:
            child += child + 1 < self.count and is_better(self.heap[child + 1], self.heap[child])
            if not is_better(self.heap[child], last):
                break
            self.heap[place] = self.heap[child]
            place, child = child, 2 * child + 1
        self.heap[place] = last
        return node


cdef int prune(GrowingTree tree, double cost) except -1:
    """Keep the subtree whose splits' decreases are largest, after each has paid `cost`."""
    cdef double[::1] weight = np.empty(tree.n_nodes), worth = np.zeros(tree.n_nodes)
    cdef Node *node
    cdef Py_ssize_t i
    with nogil:
        for i in range(tree.n_nodes - 1, -1, -1):
            node = tree.nodes + i
            weight[i] = weight[node.left] + weight[node.left + 1] if node.left else tree.weight_of(node)
            if node.left:
                worth[i] = max(weight[i] * node.gain - cost + worth[node.left] + worth[node.left + 1], 0)
                if worth[i] == 0:
                    node.left = 0
    return 0
