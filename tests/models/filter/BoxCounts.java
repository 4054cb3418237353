package ij.plugin.filter; // the counting methods are package-private, and the public one opens windows

import ij.ImagePlus;
import ij.process.ByteProcessor;
import ij.process.ImageProcessor;
import java.nio.file.Files;
import java.nio.file.Path;

/** Arguments: raw 8-bit mask, width, height, grid, repeats, box sizes. Prints each tile's counts, then seconds. */
public class BoxCounts {
    public static void main(String[] args) throws Exception {
        int[] numbers = java.util.Arrays.stream(args).skip(1).mapToInt(Integer::parseInt).toArray();
        int grid = numbers[2], width = numbers[0] / grid, height = numbers[1] / grid;
        int[] sizes = java.util.Arrays.copyOfRange(numbers, 4, numbers.length);
        ImageProcessor mask = new ByteProcessor(numbers[0], numbers[1], Files.readAllBytes(Path.of(args[0])));
        int[][] counts = new int[grid * grid][sizes.length];
        double[] seconds = new double[numbers[3]];
        for (int repeat = 0; repeat < seconds.length; repeat++) {
            long start = System.nanoTime();
            for (int at = 0; at < counts.length; at++) {
                mask.setRoi(at % grid * width, at / grid * height, width, height);
                ImageProcessor tile = mask.crop();
                FractalBoxCounter counter = new FractalBoxCounter();
                counter.imp = new ImagePlus("", tile);
                counter.foreground = 255;
                counter.maxBoxSize = sizes[sizes.length - 1];
                counter.counts = new int[counter.maxBoxSize * counter.maxBoxSize + 1];
                if (!counter.FindMargins(tile)) continue; // an empty tile
                for (int size = 0; size < sizes.length; size++) counts[at][size] = counter.count(sizes[size], tile);
            }
            seconds[repeat] = (System.nanoTime() - start) / 1e9;
        }
        for (int[] tile : counts) System.out.println("counts " + java.util.Arrays.toString(tile));
        System.out.println("seconds " + java.util.Arrays.toString(seconds));
    }
}
