package io.github.namedlock.internal.page;

import java.util.Comparator;
import java.util.List;

/**
 * What the page shows when a run's mark is pressed.
 *
 * @param parts in their order. Of very many, the worst
 * @param partCount 0 if the run is no longer kept
 */
record OpenedRun(List<PartView> parts, int partCount) {
  private static final int MOST_SHOWN = 1024;

  static OpenedRun of(List<PartView> all) {
    return new OpenedRun(
        all.stream()
            .sorted(Comparator.comparing(PartView::label))
            .limit(MOST_SHOWN)
            .sorted(Comparator.comparing(PartView::part))
            .toList(),
        all.size());
  }
}
