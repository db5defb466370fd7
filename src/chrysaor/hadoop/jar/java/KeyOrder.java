package chrysaor;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapred.JobConf;

/**
 * The job's sort order, on records: the key's size, the value's size, the key and the value.
 *
 * <p>Keys that sort as bytes also get a prefix, a number that settles most comparisons without a
 * visit to the records. That saving is what pays for the second replica.
 */
final class KeyOrder {
  static final int HEADER = 2 * Integer.BYTES;
  static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  /** A prefix is seven bytes of the key and then its length, or this if the key has more. */
  private static final int LONGER = 8;

  private final RawComparator<?> comparator;
  private final boolean isText;
  private final boolean isBytes;

  KeyOrder(JobConf job) {
    comparator = job.getOutputKeyComparator();
    isText = comparator.getClass() == Text.Comparator.class;
    isBytes = comparator.getClass() == BytesWritable.Comparator.class;
  }

  static int keySize(byte[] data, int record) {
    return (int) INT.get(data, record);
  }

  static int valueSize(byte[] data, int record) {
    return (int) INT.get(data, record + Integer.BYTES);
  }

  static int size(byte[] data, int record) {
    return HEADER + keySize(data, record) + valueSize(data, record);
  }

  long prefix(byte[] data, int record) {
    if (!isText && !isBytes) {
      return LONGER;
    }
    int skipped = isText ? WritableUtils.decodeVIntSize(data[record + HEADER]) : Integer.BYTES;
    int start = record + HEADER + skipped, length = keySize(data, record) - skipped;
    long prefix = Math.min(length, LONGER);
    for (int i = 0; i < Math.min(length, LONGER - 1); i++) {
      prefix |= (data[start + i] & 0xffL) << (56 - 8 * i);
    }
    return prefix;
  }

  int compare(long prefix, byte[] data, int record, long otherPrefix, byte[] otherData, int other) {
    if (prefix != otherPrefix || (byte) prefix != LONGER) {
      return Long.compareUnsigned(prefix, otherPrefix);
    }
    return comparator.compare(
        data, record + HEADER, keySize(data, record),
        otherData, other + HEADER, keySize(otherData, other));
  }
}
