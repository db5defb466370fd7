package chrysaor;

import java.io.IOError;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Arrays;
import org.apache.hadoop.mapred.Counters.Counter;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapred.Task.CombinerRunner;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.util.IndexedSortable;
import org.apache.hadoop.util.QuickSort;

/**
 * Collects a map's output. Hadoop's collector spills from a second thread, at points that depend on
 * timing. This one spills at points that follow from the records alone.
 *
 * <p>A spill is one run for each partition: its size in eight bytes, then its sorted records.
 */
public final class Sorter<K, V> implements MapOutputCollector<K, V>, IndexedSortable {
  private static final int WRITE_SIZE = 1 << 18;

  static FileChannel spills;

  // A task's maps run one after another, and share this memory.
  private static byte[] room = new byte[1 << 20];
  /** For each record, its key's prefix, and then its partition and where it starts. */
  private static long[] index = new long[1 << 16];

  private RecordBuffer<K, V> records;
  private RecordBuffer<K, V> outgoing;
  private KeyOrder order;
  private CombinerRunner<K, V> combiner;
  private Counter recordCounter;
  private Counter byteCounter;
  private Counter combinedCounter;
  private int partitions;
  private long limit;
  private int count;

  @Override
  public void init(Context context) throws IOException, ClassNotFoundException {
    var job = context.getJobConf();
    var reporter = context.getReporter();
    records = new RecordBuffer<>(job, room);
    outgoing = new RecordBuffer<>(job, new byte[2 * WRITE_SIZE]);
    order = new KeyOrder(job);
    partitions = job.getNumReduceTasks();
    long megabytes = Math.min(job.getInt(MRJobConfig.IO_SORT_MB, 100), 1024);
    limit = (long) ((megabytes << 20) * job.getFloat(MRJobConfig.MAP_SORT_SPILL_PERCENT, 0.8f));
    recordCounter = reporter.getCounter(TaskCounter.MAP_OUTPUT_RECORDS);
    byteCounter = reporter.getCounter(TaskCounter.MAP_OUTPUT_BYTES);
    combinedCounter = reporter.getCounter(TaskCounter.COMBINE_OUTPUT_RECORDS);
    combiner = CombinerRunner.create(job, context.getMapTask().getTaskID(),
        reporter.getCounter(TaskCounter.COMBINE_INPUT_RECORDS), reporter, null);
  }

  @Override
  public synchronized void collect(K key, V value, int partition)
      throws IOException, InterruptedException {
    if (partition < 0 || partition >= partitions) {
      throw new IOException("Illegal partition for " + key + " (" + partition + ")");
    }
    int record = records.append(key, value);
    if (2 * count == index.length) {
      index = Arrays.copyOf(index, 2 * index.length);
    }
    index[2 * count] = order.prefix(records.data, record);
    index[2 * count++ + 1] = (long) partition << 32 | record;
    if (records.size + 8L * count >= limit) { // Hadoop counts 16 bytes beside each key and value.
      flush();
    }
  }

  @Override
  public synchronized void flush() throws IOException, InterruptedException {
    int total = count;
    if (total == 0) {
      return;
    }
    recordCounter.increment(total);
    byteCounter.increment(records.size - (long) KeyOrder.HEADER * total);
    count = records.size = 0; // First, since Hadoop flushes again after a failure.
    // Hadoop's algorithm on Hadoop's order, last record first, leaves equal keys as Hadoop does.
    for (int i = 0; i < total / 2; i++) {
      swap(i, total - 1 - i);
    }
    new QuickSort().sort(this, 0, total);
    for (int partition = 0, start = 0, end = 0; partition < partitions; partition++, start = end) {
      while (end < total && partitionOf(end) == partition) {
        end++;
      }
      writeRun(start, end);
    }
  }

  @Override
  public void close() {
    room = records.data;
  }

  @Override
  public int compare(int i, int j) {
    if (partitionOf(i) != partitionOf(j)) {
      return partitionOf(i) - partitionOf(j);
    }
    var data = records.data;
    return order.compare(index[2 * i], data, startOf(i), index[2 * j], data, startOf(j));
  }

  @Override
  public void swap(int i, int j) {
    long prefix = index[2 * i], place = index[2 * i + 1];
    index[2 * i] = index[2 * j];
    index[2 * i + 1] = index[2 * j + 1];
    index[2 * j] = prefix;
    index[2 * j + 1] = place;
  }

  private static int partitionOf(int i) {
    return (int) (index[2 * i + 1] >> 32);
  }

  private static int startOf(int i) {
    return (int) index[2 * i + 1];
  }

  private void writeRun(int start, int end) throws IOException, InterruptedException {
    long header = spills.size();
    write(ByteBuffer.allocate(Long.BYTES), header);
    if (combiner == null) {
      for (int i = start; i < end; i++) {
        outgoing.write(records.data, startOf(i), KeyOrder.size(records.data, startOf(i)));
        drain(WRITE_SIZE);
      }
    } else if (start < end) {
      combine(new Slice(start, end));
    }
    drain(1);
    write(ByteBuffer.allocate(Long.BYTES).putLong(0, spills.size() - header - Long.BYTES), header);
  }

  private void combine(Slice slice) throws IOException, InterruptedException {
    try {
      combiner.combine(slice, (key, value) -> {
        outgoing.append(key, value);
        combinedCounter.increment(1);
        drain(WRITE_SIZE);
      });
    } catch (ClassNotFoundException error) {
      throw new IOException(error);
    }
  }

  private void drain(int atLeast) throws IOException {
    if (outgoing.size >= atLeast) {
      write(ByteBuffer.wrap(outgoing.data, 0, outgoing.size), spills.size());
      outgoing.size = 0;
    }
  }

  private static void write(ByteBuffer bytes, long position) {
    try {
      while (bytes.hasRemaining()) {
        position += spills.write(bytes, position);
      }
    } catch (IOException error) {
      throw new IOError(error); // The machine's doing, which the job must not catch as its own.
    }
  }

  private final class Slice extends RecordIterator {
    private final int end;
    private int next;

    Slice(int start, int end) {
      this.next = start;
      this.end = end;
    }

    @Override
    public boolean next() {
      return next < end && show(records.data, startOf(next++));
    }
  }
}
