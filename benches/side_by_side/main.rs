//! skc beside its peers, in one run. A comparison whose peer is missing says so, and shows no ratio.

mod frames;
mod gpu;
mod launches;
mod processes;
mod sheet;
mod tools;

use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};

use sheet::Sheet;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The model beside resvg, vello_cpu, the twins on a CPU runtime, and itself
    Frames,
    /// A GPU beside Vello
    Gpu,
    /// `prefix` and `fills_expand` beside the originals on a CPU runtime
    Originals,
    /// Recorded launches beside Oclgrind
    Oclgrind,
    /// Whole processes: an icon beside the resvg command, and peak memory
    Processes,
}

#[derive(Parser)]
struct Args {
    /// SVG files, or folders of them
    #[arg(default_value = "../shared/corpus/drawings")]
    drawings: Vec<PathBuf>,
    /// Pixels across each picture
    #[arg(long, default_value = "1600")]
    width: u32,
    /// The parts to run [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The folder with Skia Compute's prefix.cl, fills_expand.cl and include/
    #[arg(long, default_value = "../shared/reference/original")]
    originals: PathBuf,
    /// Oclgrind's OpenCL driver
    #[arg(long, default_value = "/usr/lib/oclgrind/liboclgrind-rt-icd.so")]
    oclgrind: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
    Ok(paths
        .into_iter()
        .filter(|path| path.extension().is_some_and(|it| it == "svg" || it == "svgz"))
        .collect())
}

fn main() -> Result<()> {
    let args = Args::parse();
    let drawings = args.drawings.iter().map(|path| files_in(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut sheet = Sheet::default();
    for &part in Part::value_variants().iter().filter(|part| args.only.is_empty() || args.only.contains(part))
    {
        match part {
            Part::Frames => frames::compare(&mut sheet, &drawings, args.width),
            Part::Gpu => gpu::compare(&mut sheet, &drawings, args.width),
            Part::Originals => launches::beside_originals(&mut sheet, &drawings, args.width, &args.originals),
            Part::Oclgrind => launches::beside_oclgrind(&mut sheet, &args.oclgrind),
            Part::Processes => processes::compare(&mut sheet, &drawings, args.width),
        }?;
    }
    sheet.print();
    Ok(())
}
