//! Cutting one launch out of a trace.

use std::io::{Read, Write};

use skc_device::{Buffer, Patch};

use crate::mirror::Mirror;
use crate::{Error, LaunchRecord, Reader, Record, Result, Words, Writer};

/// Writes a complete trace of one launch, counted from 0, with its buffers as it found them.
pub fn extract(trace: impl Read, launch: u64, out: impl Write) -> Result<()> {
    let (mut reader, mut mirror, mut launches) = (Reader::new(trace)?, Mirror::default(), 0);
    let (mut preamble, mut programs, mut kernels) = (None, Vec::new(), Vec::new());
    while let Some(record) = reader.next() {
        match record? {
            record @ Record::Preamble(_) => preamble = Some(record),
            record @ Record::Program(_) => programs.push(record),
            Record::Kernel(signature, program) => kernels.push((signature, program as usize)),
            Record::Launch(wanted) if launches == launch => {
                let kernel = kernels.get(wanted.kernel as usize);
                let head = kernel.and_then(|(signature, program)| {
                    Some([preamble?, programs.get(*program)?.clone(), Record::Kernel(signature.clone(), 0)])
                });
                let records = head
                    .zip(set_up(&mirror, &wanted))
                    .ok_or_else(|| reader.damaged("a launch of something unknown"))?;
                let mut writer = Writer::new(out)?;
                let launch = Record::Launch(LaunchRecord { kernel: 0, ..wanted });
                records
                    .0
                    .iter()
                    .chain(&records.1)
                    .chain([&launch])
                    .try_for_each(|record| writer.write(record))?;
                return Ok(writer.finish().map(drop)?);
            }
            record => {
                launches += u64::from(matches!(record, Record::Launch(_)));
                follow(&mut mirror, record)
                    .ok_or_else(|| reader.damaged("a record that does not fit its buffer"))?;
            }
        }
    }
    Err(Error::Refused(format!("the trace has no launch {launch}: it has {launches}")))
}

fn set_up(mirror: &Mirror, launch: &LaunchRecord) -> Option<Vec<Record>> {
    let mut buffers: Vec<Buffer> = launch.args.iter().filter_map(|arg| arg.buffer()).collect();
    buffers.sort_by_key(|buffer| buffer.id);
    buffers.dedup();
    let records = |buffer| {
        let (name, words) = mirror.find(buffer)?;
        Some([
            Record::CreateBuffer(buffer, name.into()),
            Record::Write(buffer, Words(Patch::of_written(words))),
        ])
    };
    Some(buffers.into_iter().map(records).collect::<Option<Vec<_>>>()?.into_flattened())
}

fn follow(mirror: &mut Mirror, record: Record) -> Option<()> {
    let apply = |mirror: &mut Mirror, buffer, patch: &Patch| {
        (mirror.find(buffer)?.1.len() >= patch.end()).then(|| patch.apply(mirror.get_mut(buffer)))
    };
    match record {
        Record::CreateBuffer(buffer, name) => {
            Buffer::check_length(&name, buffer.words).ok().map(|()| mirror.create(buffer, &name))
        }
        Record::ReleaseBuffer(buffer) => mirror.find(buffer).is_some().then(|| mirror.release(buffer)),
        Record::Write(buffer, words) => apply(mirror, buffer, &words.0),
        Record::Fill(buffer, run, value) => mirror
            .find(buffer)
            .is_some()
            .then(|| mirror.get_mut(buffer))?
            .get_mut(run.range())
            .map(|words| words.fill(value)),
        Record::Copy(from, run, to, offset) => {
            let words = mirror.find(from)?.1.get(run.range())?.to_vec();
            apply(mirror, to, &Patch::at(offset, words))
        }
        Record::Launch(launch) => {
            let mut written = launch
                .args
                .iter()
                .zip(&launch.written)
                .filter_map(|(arg, words)| Some((arg.buffer()?, words)));
            written.try_for_each(|(buffer, words)| apply(mirror, buffer, &words.0))
        }
        _ => Some(()),
    }
}
