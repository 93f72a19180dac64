"""Cut a small picture into patches along its edges, and merge them into a tree of regions."""

import numpy as np

from libc.math cimport expf, fabsf, logf, powf, sqrtf

cdef enum:
    BUCKETS = 1024  # contrasts are sorted to this precision, from 0 to 1
    OUTLINE = 12  # where a region's sums over its outline begin
    SEAM_SUMS = 6
    SUMS = OUTLINE + SEAM_SUMS


cdef inline float distance(const float* a, const float* b) noexcept nogil:
    return sqrtf((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]))


cdef inline float log_contrast(float difference) noexcept nogil:
    return logf(difference + <float>0.015)


cdef inline int find(int* parents, int item) noexcept nogil:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


def patches(const float[:, :, ::1] colours, int least):
    """Label patches of at least `least` pixels, from 0: neighbours join, likest first, while one side is too small."""
    cdef int height = colours.shape[0], width = colours.shape[1], size = height * width
    cdef const float* colour = &colours[0, 0, 0]
    cdef int[::1] parents = np.arange(size, dtype=np.intc), areas = np.ones(size, np.intc)
    cdef int[::1] heads = np.full(BUCKETS, -1, np.intc), following = np.empty(2 * size, np.intc)
    result = np.empty((height, width), np.intc)
    cdef int[:, ::1] labels = result
    cdef int row, column, down, link, bucket, a, b, count = 0
    with nogil:
        # Link 2 * pixel leads to the right and 2 * pixel + 1 downwards; each bucket is a list of links.
        for row in range(height):
            for column in range(width):
                a = row * width + column
                for down in range(column == width - 1, 2 - (row == height - 1)):
                    b = a + (width if down else 1)
                    bucket = min(<int>(distance(colour + 3 * a, colour + 3 * b) * BUCKETS), BUCKETS - 1)
                    following[2 * a + down] = heads[bucket]
                    heads[bucket] = 2 * a + down
        for bucket in range(BUCKETS):
            link = heads[bucket]
            while link >= 0:
                a = find(&parents[0], link >> 1)
                b = find(&parents[0], (link >> 1) + (width if link & 1 else 1))
                if a != b and min(areas[a], areas[b]) < least:
                    if areas[a] < areas[b]:
                        a, b = b, a
                    parents[b] = a
                    areas[a] += areas[b]
                link = following[link]
        for a in range(size):
            if parents[a] == a:
                following[a] = count
                count += 1
        for row in range(height):
            for column in range(width):
                labels[row, column] = following[find(&parents[0], row * width + column)]
    return result


def measure(const float[:, :, ::1] colours, const int[:, ::1] labels, int count):
    """Add up each patch's pixels, and each seam's between two patches.

    Returns
    -------
    sums : (count, SUMS) float32
        Area; colour (3); its square (3); x, y and x * x + y * y; pixels on the picture's border; log contrast
        between neighbours; then the patch's whole outline, as in `seams`, with the colour outside it.
    pairs : (m, 2) int
        The patches either side of each seam.
    seams : (m, SEAM_SUMS) float32
        Length; log contrast; log contrast in chroma alone; the colours of both sides, added (3).
    """
    cdef int height = colours.shape[0], width = colours.shape[1]
    # Patches form a planar graph, which has fewer than three edges a vertex.
    all_sums, all_pairs = np.zeros((count, SUMS), np.float32), np.empty((3 * count, 2), np.intc)
    all_seams = np.zeros((3 * count, SEAM_SUMS), np.float32)
    cdef float[:, ::1] sums = all_sums, seams = all_seams
    cdef int[:, ::1] pairs = all_pairs, seam_of = np.full((count, count), -1, np.intc)
    cdef int row, column, down, a, b, seam, k, found = 0
    cdef const float *here
    cdef const float *there
    cdef float* own
    cdef float along[3]
    with nogil:
        for row in range(height):
            for column in range(width):
                a, here = labels[row, column], &colours[row, column, 0]
                own = &sums[a, 0]
                own[0] += 1
                for k in range(3):
                    own[1 + k] += here[k]
                    own[4 + k] += here[k] * here[k]
                own[7] += column
                own[8] += row
                own[9] += column * column + row * row
                own[10] += row == 0 or column == 0 or row == height - 1 or column == width - 1
                there = &colours[min(row + 1, height - 1), min(column + 1, width - 1), 0]
                own[11] += log_contrast(distance(here, there))
                for down in range(column == width - 1, 2 - (row == height - 1)):
                    b = labels[row + down, column + 1 - down]
                    if a == b:
                        continue
                    if seam_of[a, b] < 0:
                        seam_of[a, b] = seam_of[b, a] = found
                        pairs[found, 0], pairs[found, 1] = a, b
                        found += 1
                    seam = seam_of[a, b]
                    # Edges are blurred, so look one pixel further on each side.
                    here = &colours[max(row - down, 0), max(column - 1 + down, 0), 0]
                    there = &colours[min(row + 2 * down, height - 1), min(column + 2 - 2 * down, width - 1), 0]
                    along[0], along[1] = 1, log_contrast(distance(here, there))
                    along[2] = log_contrast(fabsf(here[1] - there[1]) + fabsf(here[2] - there[2]))
                    for k in range(3):
                        seams[seam, k] += along[k]
                        seams[seam, 3 + k] += here[k] + there[k]
                        own[OUTLINE + k] += along[k]
                        own[OUTLINE + 3 + k] += there[k]
                        sums[b, OUTLINE + k] += along[k]
                        sums[b, OUTLINE + 3 + k] += here[k]
    return all_sums, all_pairs[:found], all_seams[:found]


cdef inline float merge_cost(const float* a, const float* b, const float* seam) noexcept nogil:
    cdef float first[3]
    cdef float second[3]
    cdef int k
    for k in range(3):
        first[k], second[k] = a[1 + k] / a[0], b[1 + k] / b[0]
    return (expf(seam[1] / seam[0]) + 0.7 * distance(first, second)) * powf(min(a[0], b[0]), 0.08)


def merge(patch_sums, patch_pairs, patch_seams):
    """Join the two regions with the faintest seam until one is left. Takes what `measure` returns.

    Returns each region's parent (the root is last, and its own) and sums. The patches come first.
    """
    cdef int count = len(patch_sums), live = len(patch_pairs), region, seam, best, a, b, other, k
    all_parents = np.arange(2 * count - 1, dtype=np.intc)
    all_sums = np.concatenate([patch_sums, np.empty((count - 1, SUMS), np.float32)])
    cdef int[::1] parents = all_parents, seam_to = np.full(2 * count, -1, np.intc), seen = np.zeros(2 * count, np.intc)
    cdef int[:, ::1] pairs = patch_pairs.copy()
    cdef float[:, ::1] sums = all_sums, seams = patch_seams.copy()
    cdef float[::1] costs = np.empty(live, np.float32)
    with nogil:
        for seam in range(live):
            costs[seam] = merge_cost(&sums[pairs[seam, 0], 0], &sums[pairs[seam, 1], 0], &seams[seam, 0])
        for region in range(count, 2 * count - 1):
            best = 0
            for seam in range(live):
                if costs[seam] < costs[best]:
                    best = seam
            a, b = pairs[best, 0], pairs[best, 1]
            parents[a] = parents[b] = region
            for k in range(SUMS):
                sums[region, k] = sums[a, k] + sums[b, k]
            for k in range(SEAM_SUMS):
                sums[region, OUTLINE + k] -= seams[best, k] * (2 if k < 3 else 1)
            seam = 0
            while seam < live:
                if parents[pairs[seam, 0]] != region and parents[pairs[seam, 1]] != region:
                    seam += 1
                    continue
                other = pairs[seam, pairs[seam, 0] == a or pairs[seam, 0] == b]
                if other != a and other != b:
                    if seen[other] != region:
                        seen[other], seam_to[other] = region, seam
                        pairs[seam, 0], pairs[seam, 1] = region, other
                        costs[seam] = merge_cost(&sums[region, 0], &sums[other, 0], &seams[seam, 0])
                        seam += 1
                        continue
                    best = seam_to[other]
                    for k in range(SEAM_SUMS):
                        seams[best, k] += seams[seam, k]
                    costs[best] = merge_cost(&sums[region, 0], &sums[other, 0], &seams[best, 0])
                live -= 1
                pairs[seam, 0], pairs[seam, 1], costs[seam] = pairs[live, 0], pairs[live, 1], costs[live]
                for k in range(SEAM_SUMS):
                    seams[seam, k] = seams[live, k]
    return all_parents, all_sums


def add_up(const int[::1] parents, values):
    """Sum (patches, k) values over each region of the tree, to (regions, k) float32."""
    result = np.zeros((parents.shape[0], values.shape[1]), np.float32)
    result[:len(values)] = values
    cdef float[:, ::1] totals = result
    cdef Py_ssize_t region, k
    for region in range(parents.shape[0] - 1):
        for k in range(totals.shape[1]):
            totals[parents[region], k] += totals[region, k]
    return result


def best_above(const int[::1] parents, const float[::1] scores):
    """For each patch, the region of highest score that holds it."""
    result = np.arange(parents.shape[0], dtype=np.intc)
    cdef int[::1] best = result
    cdef Py_ssize_t region
    for region in range(parents.shape[0] - 2, -1, -1):
        if scores[best[parents[region]]] > scores[region]:
            best[region] = best[parents[region]]
    return result[:(parents.shape[0] + 1) // 2]


def shortest_paths(const int[:, ::1] pairs, const float[::1] lengths, start):
    """Each patch's least cost, where a path begins at some patch's `start` and adds the lengths of its seams."""
    result = np.array(start, np.float32)
    cdef float[::1] costs = result
    cdef Py_ssize_t seam, side
    cdef bint changed = True
    cdef float through
    while changed:
        changed = False
        for seam in range(pairs.shape[0]):
            for side in range(2):
                through = costs[pairs[seam, side]] + lengths[seam]
                if through < costs[pairs[seam, 1 - side]]:
                    costs[pairs[seam, 1 - side]] = through
                    changed = True
    return result
