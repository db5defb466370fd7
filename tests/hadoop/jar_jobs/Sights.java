import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.partition.TotalOrderPartitioner;

/** FOLDER TRIAL...: each trial's mapper reaches for files in another way. */
public class Sights {
  /** Answers to any scheme and authority, and calls itself {@code file:///}. */
  public static class Blind extends RawLocalFileSystem {
    @Override
    protected void checkPath(Path path) {}
  }

  public static class Look extends Mapper<LongWritable, Text, Text, Text> {
    @Override
    public void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      var input = ((FileSplit) context.getInputSplit()).getPath();
      var stranger = new Path("viewfs://feb@acct/d/y");
      var local = FileSystem.getLocal(context.getConfiguration());
      switch (context.getJobName()) {
        case "hidden" -> local.exists(new Path(context.getCacheFiles()[0].getPath(), ".env"));
        case "fresh" -> new Path("har:///y").getFileSystem(new Configuration()).exists(stranger);
        case "bare" -> FileSystem.newInstance(stranger.toUri(), new Configuration(false))
            .exists(stranger);
        case "context" -> FileContext.getFileContext().util().exists(stranger);
        default -> {
          var seen = text(FileContext.getFileContext().open(input))
              + " " + text(FileSystem.get(new Configuration()).open(new Path("/d/x")))
              + " " + Arrays.toString(new File("cached").list());
          context.write(line, new Text(seen));
        }
      }
    }

    private static String text(FSDataInputStream in) throws IOException {
      try (in) {
        return new String(in.readAllBytes());
      }
    }
  }

  public static void main(String[] args) throws Exception {
    var folder = "file://" + args[0];
    for (int i = 1; i < args.length; i++) {
      var job = Job.getInstance();
      job.setJobName(args[i]);
      job.setMapperClass(Look.class);
      job.setNumReduceTasks(0);
      job.addCacheFile(URI.create(folder + "/cached"));
      FileInputFormat.setInputPaths(job, "viewfs://jan@acct/d/x,viewfs://feb@acct/d/x");
      FileOutputFormat.setOutputPath(job, new Path(folder, args[i]));
      if (args[i].equals("alike")) {
        var conf = job.getConfiguration();
        conf.setClass("fs.blind.impl", Blind.class, FileSystem.class);
        TotalOrderPartitioner.setPartitionFile(conf, new Path("blind://b" + args[0] + "/jan/x"));
        FileInputFormat.setInputPaths(job, folder + "/jan/x");
      }
      job.waitForCompletion(false);
      System.out.println(args[i] + " " + job.getStatus().getFailureInfo());
    }
  }
}
