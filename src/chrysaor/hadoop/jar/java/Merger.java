package chrysaor;

import java.io.EOFException;
import java.io.IOError;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;
import java.util.PriorityQueue;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;

/**
 * A reduce task's input. Hadoop merges map outputs as they happen to arrive. Here, of two equal
 * keys, the one from the earlier run comes first.
 */
public final class Merger<K, V> extends RecordIterator implements ShuffleConsumerPlugin<K, V> {
  private static final int ALL_BUFFERS = 32 << 20;

  static FileChannel file;
  /** The start and the end of each run in the file. */
  static List<String[]> runs;

  private final PriorityQueue<Run> waiting = new PriorityQueue<>();
  private KeyOrder order;
  private Run current;

  @Override
  public void init(Context<K, V> context) {
    order = new KeyOrder(context.getJobConf());
  }

  @Override
  public RawKeyValueIterator run() {
    for (var range : runs) {
      var run = new Run(Long.parseLong(range[1]), Long.parseLong(range[2]));
      if (run.advance()) {
        waiting.add(run);
      }
    }
    return this;
  }

  @Override
  public boolean next() {
    if (current == null || !current.advance()) {
      current = waiting.poll();
    } else if (!waiting.isEmpty() && waiting.peek().compareTo(current) < 0) {
      waiting.add(current);
      current = waiting.poll();
    }
    return current != null && show(current.data, current.record);
  }

  private final class Run implements Comparable<Run> {
    private final long end;
    private long position; // In the file, of the first byte of `data`.
    private byte[] data = new byte[Math.min(ALL_BUFFERS / runs.size(), 1 << 17)];
    private int filled;
    private int record;
    private int size;
    private long prefix;

    Run(long start, long end) {
      this.position = start;
      this.end = end;
    }

    boolean advance() {
      record += size;
      if (position + record == end) {
        return false;
      }
      load(KeyOrder.HEADER);
      load(size = KeyOrder.size(data, record));
      prefix = order.prefix(data, record);
      return true;
    }

    /** Has at least this much of the record in `data`. */
    private void load(int length) {
      if (length <= filled - record) {
        return;
      }
      position += record;
      record = 0;
      if (length > end - position) {
        throw new IOError(new EOFException("a run of map output ends within a record"));
      }
      data = length > data.length ? new byte[length] : data;
      filled = (int) Math.min(data.length, end - position);
      try {
        for (var room = ByteBuffer.wrap(data, 0, filled); room.hasRemaining(); ) {
          if (file.read(room, position + room.position()) < 0) {
            throw new EOFException();
          }
        }
      } catch (IOException error) {
        throw new IOError(error);
      }
    }

    @Override
    public int compareTo(Run other) {
      int sign = order.compare(prefix, data, record, other.prefix, other.data, other.record);
      return sign != 0 ? sign : Long.compare(end, other.end);
    }
  }
}
