import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.Iterator;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapred.*;
import org.apache.hadoop.mapred.lib.*;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** The old API, with much of what a job can bring: each customer's orders, largest first. */
public class Orders extends Configured implements Tool {
  public static class Order implements WritableComparable<Order> {
    String customer;
    int amount;

    public void write(DataOutput out) throws IOException {
      out.writeUTF(customer);
      out.writeInt(amount);
    }

    public void readFields(DataInput in) throws IOException {
      customer = in.readUTF();
      amount = in.readInt();
    }

    public int compareTo(Order other) {
      int sign = customer.compareTo(other.customer);
      return sign != 0 ? sign : other.amount - amount;
    }
  }

  public static class ByCustomer extends WritableComparator implements Partitioner<Order, Text> {
    public ByCustomer() {
      super(Order.class, true);
    }

    public void configure(JobConf job) {}

    @SuppressWarnings("rawtypes")
    public int compare(WritableComparable one, WritableComparable other) {
      return ((Order) one).customer.compareTo(((Order) other).customer);
    }

    public int getPartition(Order key, Text value, int partitions) {
      return key.customer.charAt(0) % partitions;
    }
  }

  public static class Parse implements Mapper<LongWritable, Text, Order, Text> {
    MultipleOutputs side;

    public void configure(JobConf job) {
      side = new MultipleOutputs(job);
    }

    @SuppressWarnings("unchecked")
    public void map(LongWritable at, Text line, OutputCollector<Order, Text> out, Reporter reporter)
        throws IOException {
      var fields = line.toString().split(" ");
      if (fields.length != 2) {
        reporter.incrCounter("orders: all", "rejected", 1);
        side.getCollector("rejected", reporter).collect(at, line);
        return;
      }
      var order = new Order();
      order.customer = fields[0];
      order.amount = Integer.parseInt(fields[1]);
      out.collect(order, new Text(fields[1] + "@" + at));
    }

    public void close() throws IOException {
      side.close();
    }
  }

  public static class Join extends MapReduceBase implements Reducer<Order, Text, Text, Text> {
    String greeting;

    public void configure(JobConf job) {
      try {
        greeting = Files.readString(java.nio.file.Path.of("hello"))
            + Files.readString(java.nio.file.Path.of("words/inner/title"))
            + new String(job.getClassLoader().getResourceAsStream("mark").readAllBytes());
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }

    public void reduce(
        Order key, Iterator<Text> values, OutputCollector<Text, Text> out, Reporter reporter)
        throws IOException {
      var all = new StringBuilder();
      values.forEachRemaining(value -> all.append(value).append(' '));
      out.collect(new Text(greeting + key.customer), new Text(all.toString()));
    }
  }

  public int run(String[] args) throws Exception {
    var job = new JobConf(getConf(), Orders.class);
    job.set("mapreduce.framework.name", "local"); // This must not get it past Chrysaor.
    MultipleInputs.addInputPath(job, new Path(args[0]), TextInputFormat.class, Parse.class);
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    MultipleOutputs.addNamedOutput(
        job, "rejected", TextOutputFormat.class, LongWritable.class, Text.class);
    job.setNumMapTasks(1);
    job.setNumReduceTasks(2);
    job.setMapOutputKeyClass(Order.class);
    job.setMapOutputValueClass(Text.class);
    job.setPartitionerClass(ByCustomer.class);
    job.setOutputValueGroupingComparator(ByCustomer.class);
    job.setReducerClass(Join.class);
    var counters = JobClient.runJob(job).getCounters();
    System.out.println("rejected " + counters.findCounter("orders: all", "rejected").getValue());
    return 0;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Orders(), args));
  }
}
