package chrysaor;

import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.util.Progress;

/** Shows records to a combiner or a reducer, one at a time, where they lie. */
abstract class RecordIterator implements RawKeyValueIterator {
  private final DataInputBuffer key = new DataInputBuffer();
  private final DataInputBuffer value = new DataInputBuffer();
  private final Progress progress = new Progress();
  private byte[] data;
  private int record;

  final boolean show(byte[] data, int record) {
    this.data = data;
    this.record = record;
    return true;
  }

  @Override
  public final DataInputBuffer getKey() {
    key.reset(data, record + KeyOrder.HEADER, KeyOrder.keySize(data, record));
    return key;
  }

  @Override
  public final DataInputBuffer getValue() {
    int start = record + KeyOrder.HEADER + KeyOrder.keySize(data, record);
    value.reset(data, start, KeyOrder.valueSize(data, record));
    return value;
  }

  @Override
  public final Progress getProgress() {
    return progress;
  }

  @Override
  public final void close() {}
}
