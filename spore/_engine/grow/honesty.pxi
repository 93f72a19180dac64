# Sending rows through a growing tree by their values, as a walk would. An honest tree's leaves are filled this way,
# with other rows than those that chose its splits.


cdef int refill_tree(GrowingTree tree, weights, BinnedTable table, Projector projector, int32_t *spare) except -1:
    """A split that sends none of the new rows to one side gives way to its other child, so no leaf is empty."""
    cdef Py_ssize_t i
    cdef Node *node
    cdef Node *children
    cdef int32_t middle
    tree.take_rows(weights)
    with nogil:
        if projector is not None:
            projector.begin(tree.subset, tree.rows)
        for i in range(tree.n_nodes):
            tree.nodes[i].start, tree.nodes[i].stop = 0, 0 if i else tree.rows.shape[0]
        for i in range(tree.n_nodes):  # children come after their parents
            node = tree.nodes + i
            while node.left and node.stop:
                middle, children = node.start + route(tree, node, table, projector, spare), tree.nodes + node.left
                if node.start < middle < node.stop:
                    children[0].start, children[0].stop = node.start, middle
                    children[1].start, children[1].stop = middle, node.stop
                    break
                children += middle == node.start
                node.left, node.feature, node.threshold = children.left, children.feature, children.threshold
                node.gain, node.missing_right, node.members = children.gain, children.missing_right, children.members
    return 0


cdef int32_t route(
    GrowingTree tree, const Node *node, BinnedTable table, Projector projector, int32_t *spare
) noexcept nogil:
    """Move the rows that a walk would send left to the front, keeping both sides in order. Returns their number."""
    cdef int32_t *rows = &tree.rows[node.start]
    cdef Py_ssize_t i, n_left = 0, n_rows = node.stop - node.start
    cdef float *values = table.values
    if table.is_sparse(node.feature):
        table.densify(node.feature, rows, n_rows)
    elif node.feature >= 0:
        table.read(node.feature, rows, n_rows)
    else:
        for i in range(n_rows):
            values[i] = project(tree.directions[~node.feature].weights, projector.scores + rows[i] * <Py_ssize_t>SUBSET)
    if node.members:  # its threshold is 0, so a member counts as 1
        for i in range(n_rows):
            if values[i] == values[i]:
                values[i] = is_among(tree.members + node.members, tree.members[node.members - 1], <int32_t>values[i])
    for i in range(n_rows):
        spare[i - n_left] = rows[i]
        rows[n_left] = rows[i]
        n_left += values[i] <= node.threshold if values[i] == values[i] else not node.missing_right
    memcpy(rows + n_left, spare, (n_rows - n_left) * sizeof(int32_t))
    return n_left
