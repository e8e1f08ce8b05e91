package io.github.namedlock.internal.server;

import io.github.namedlock.LockHolder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells nodes who is behind a session id. Without grants, all that one session can learn of another
 * is which names it holds. So each session holds a badge: one helper name for each character of
 * {@code application@host/pid}. A reader has to guess the characters, and starts with those of the
 * nodes that it knows, because the names in one cluster differ little.
 *
 * <p>Each session is read once, however many callers it keeps out.
 */
final class NodeBadges {

  private static final int MAX_LENGTH = 64;
  private static final int CACHE_SIZE = 256;
  private static final String COMMON = "0123456789abcdefghijklmnopqrstuvwxyz-./@";
  private static final String RARE = "ABCDEFGHIJKLMNOPQRSTUVWXYZ!\"#$%&'()*+,:;<=>?[\\]^_`{|}~";

  /** Ids start again when the server does, and then the reader is another too. */
  private record Key(LeasedSession reader, long id) {}

  private final Supplier<String> ownNode;
  private final Map<Key, CompletableFuture<LockHolder>> known = new ConcurrentHashMap<>();

  NodeBadges(Supplier<String> ownNode) {
    this.ownNode = ownNode;
  }

  static List<LockCommand> badge(long sessionId, String node) {
    String text = spelt(node);
    return IntStream.range(0, text.length())
        .mapToObj(i -> LockCommand.take(Names.badge(sessionId, i, text.charAt(i))))
        .toList();
  }

  private static String spelt(String node) {
    String text = node.replaceAll("[^!-~]", "_");
    return text.substring(Math.max(0, text.length() - MAX_LENGTH));
  }

  /** Blocks. What cannot be learnt is left out. */
  LockHolder describe(LeasedSession reader, long id) {
    Key key = new Key(reader, id);
    LockHolder unknown = new LockHolder(id, null, null);
    CompletableFuture<LockHolder> holder = new CompletableFuture<>();
    if (known.size() >= CACHE_SIZE) {
      known.clear();
    }
    CompletableFuture<LockHolder> earlier = known.putIfAbsent(key, holder);
    if (earlier != null) {
      Futures.await(earlier, Futures.LONGEST_SLEEP_NANOS);
      return earlier.getNow(unknown);
    }
    try {
      holder.complete(new LockHolder(id, node(reader, id), address(reader, id)));
    } catch (SessionFailure failure) {
      // The next caller tries again.
    } finally {
      if (holder.complete(unknown)) {
        known.remove(key);
      }
    }
    return holder.join();
  }

  private static @Nullable String address(LeasedSession reader, long id) {
    LockCommand address = LockCommand.address(id);
    try {
      reader.call(List.of(address));
    } catch (SessionFailure failure) {
      // The node's name is worth having without it.
    }
    return address.text().isEmpty() ? null : address.text();
  }

  private @Nullable String node(LeasedSession reader, long id) {
    List<String> nodes =
        Stream.concat(
                Stream.of(spelt(ownNode.get())),
                known.values().stream()
                    .filter(CompletableFuture::isDone)
                    .map(holder -> holder.join().node())
                    .filter(Objects::nonNull))
            .distinct()
            .toList();
    char[] found = new char[MAX_LENGTH];
    guess(
        reader,
        id,
        found,
        MAX_LENGTH,
        at ->
            nodes.stream()
                .filter(node -> at < node.length())
                .mapToInt(node -> node.charAt(at))
                .distinct());
    String start = startOf(found);
    while (start.length() < MAX_LENGTH) {
      int next = start.length();
      guess(reader, id, found, next + 1, at -> COMMON.chars());
      guess(reader, id, found, next + 1, at -> RARE.chars());
      if (found[next] == 0) {
        break;
      }
      start = startOf(found);
    }
    return start.isEmpty() ? null : start;
  }

  /** The characters before the first that is not known. */
  private static String startOf(char[] found) {
    return new String(found).split("\0", -1)[0];
  }

  /** Tries characters at each position before {@code end} that is not known yet. */
  private static void guess(
      LeasedSession reader, long id, char[] found, int end, IntFunction<IntStream> characters) {
    record Guess(int position, char character, LockCommand peek) {}
    List<Guess> guesses = new ArrayList<>();
    for (int at : IntStream.range(0, end).filter(at -> found[at] == 0).toArray()) {
      characters
          .apply(at)
          .forEach(
              c ->
                  guesses.add(
                      new Guess(at, (char) c, LockCommand.peek(Names.badge(id, at, (char) c)))));
    }
    reader.call(guesses.stream().map(Guess::peek).toList());
    guesses.stream()
        .filter(guess -> guess.peek().answer() == id)
        .forEach(guess -> found[guess.position()] = guess.character());
  }
}
