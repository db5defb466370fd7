import java.io.IOException;
import org.apache.avro.Schema;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.db.DBOutputFormat;
import org.apache.hadoop.mapreduce.lib.input.*;
import org.apache.hadoop.mapreduce.lib.output.*;

/** INPUT TRIAL...: a map-only job for each trial, whose name is also its output folder. */
public class Trials {
  public static class Trial extends Mapper<LongWritable, Text, Text, Text> {
    static int maps;

    @Override
    public void run(Context context) throws IOException, InterruptedException {
      var conf = context.getConfiguration();
      var input = ((FileSplit) context.getInputSplit()).getPath();
      var fs = input.getFileSystem(conf);
      switch (context.getJobName()) {
        case "throws" -> throw new IllegalStateException("the job's own \033[31m fault");
        case "strays" -> {
          fs.create(new Path(FileOutputFormat.getOutputPath(context), "_temporary/stray")).close();
        }
        case "peeks" -> context.write(new Text(), new Text("" + fs.exists(input.suffix(".side"))));
        case "seeks" -> fs.open(input).readFully(30 << 20, new byte[1]);
        default -> {
          context.write(new Text("maps"), new Text("" + ++maps));
          for (var name : new String[] {"fs.s3a.secret.key", "db.password", "site.colour"}) {
            context.write(new Text(name), new Text(conf.get(name, "withheld")));
          }
          context.write(new Text(System.getProperty("mood")), new Text(System.getenv("TIDE")));
          var name = "nested/" + FileOutputFormat.getUniqueFile(context, "rows", ".avro");
          var out = fs.create(new Path(FileOutputFormat.getWorkOutputPath(context), name));
          try (var avro = new DataFileWriter<Long>(new GenericDatumWriter<>())) {
            avro.create(Schema.create(Schema.Type.LONG), out).append(7L);
          }
        }
      }
    }
  }

  public static void main(String[] args) throws Exception {
    for (int i = 1; i < args.length; i++) {
      var job = Job.getInstance();
      job.setJobName(args[i]);
      job.setMapperClass(Trial.class);
      job.setNumReduceTasks(0);
      job.getConfiguration().set("mapreduce.map.java.opts", "-Xmx1m -Dmood=calm");
      job.getConfiguration().set("mapreduce.map.env", "TIDE=low");
      FileInputFormat.setInputPaths(job, args[0]);
      FileOutputFormat.setOutputPath(job, new Path(args[i]));
      if (args[i].equals("database")) {
        job.setOutputFormatClass(DBOutputFormat.class);
      }
      job.waitForCompletion(false);
      var status = job.getStatus();
      System.out.println(args[i] + " " + status.getState() + " " + status.getFailureInfo());
    }
  }
}
