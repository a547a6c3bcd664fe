use glam::{Affine3A, EulerRot, Quat, Vec3, vec3};
use layerguard_shape::{Mesh, read_parts};
use proptest::prelude::*;

use crate::containers::{Entry, zip};
use crate::{assert_volume, cases, only_part, parts_of};

const SIZE: Vec3 = vec3(30.0, 20.0, 10.0);
const VOLUME_MM3: f32 = 6000.0;
/// Bit 0, 1 and 2 of a corner's number say whether it is at the far end of X, Y and Z.
const QUADS: [[usize; 4]; 6] =
    [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];

fn corners() -> [Vec3; 8] {
    std::array::from_fn(|corner| SIZE * Vec3::from([0, 1, 2].map(|axis| (corner >> axis & 1) as f32)))
}

fn faces() -> impl Iterator<Item = [usize; 3]> {
    QUADS.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]])
}

fn block() -> Mesh {
    Mesh { triangles: faces().map(|face| face.map(|corner| corners()[corner])).collect() }
}

fn with(mut mesh: Mesh, scale: f32, offset: Vec3) -> Mesh {
    let transform = Affine3A::from_translation(offset) * Affine3A::from_scale(Vec3::splat(scale));
    mesh.triangles.extend(block().transformed(transform).triangles);
    mesh
}

fn floats(points: &[Vec3]) -> Vec<u8> {
    points.iter().flat_map(Vec3::to_array).flat_map(f32::to_le_bytes).collect()
}

fn binary_stl(mesh: &Mesh) -> Vec<u8> {
    let records =
        mesh.triangles.iter().flat_map(|corners| [floats(&[Vec3::Z]), floats(corners), vec![0; 2]].concat());
    let count = (mesh.triangles.len() as u32).to_le_bytes();
    format!("{:80}", "solid in name only").bytes().chain(count).chain(records).collect()
}

fn text_stl() -> String {
    let vertex = |Vec3 { x, y, z }| format!("VERTEX {x:e} {y} {z}\r\n");
    let solid = |corners: &[Vec3; 3]| {
        format!(
            "SOLID\r\nFACET NORMAL 0 0 0\r\nOUTER LOOP\r\n{}ENDLOOP\r\nENDFACET\r\nENDSOLID\r\n",
            corners.map(vertex).concat()
        )
    };
    "\u{feff}".to_owned() + &String::from_iter(block().triangles.iter().map(solid))
}

fn obj() -> String {
    let vertices = corners().map(|Vec3 { x, y, z }| format!("v {x} {y} {z} 1 0 0\n")).concat();
    let faces =
        QUADS.map(|quad| format!("f{}\n", quad.map(|corner| format!(" {}/9/", corner as i32 - 8)).concat()));
    format!("# a block\nmtllib missing.mtl\nusemtl\n{vertices}{}", faces.concat())
}

fn glb(nodes: &str, buffer: &str) -> Vec<u8> {
    let json = format!(
        r#"{{"asset":{{"version":"2.0"}},"scenes":[{{"nodes":[0]}}],"nodes":{nodes},"buffers":[{{"byteLength":132{buffer}}}],
        "meshes":[{{"primitives":[{{"attributes":{{"POSITION":0}},"indices":1}},{{"attributes":{{"POSITION":0}},"indices":2}}]}}],
        "bufferViews":[{{"buffer":0,"byteLength":96}},{{"buffer":0,"byteOffset":96,"byteLength":36}}],
        "accessors":[{{"bufferView":0,"componentType":5126,"count":8,"type":"VEC3"}},
        {{"bufferView":1,"componentType":5121,"count":18,"type":"SCALAR"}},
        {{"bufferView":1,"byteOffset":18,"componentType":5121,"count":18,"type":"SCALAR"}}]}}"#
    );
    let data = [floats(&corners()), faces().flatten().map(|corner| corner as u8).collect()].concat();
    let chunk = |kind: &[u8], bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), kind, bytes].concat();
    [b"glTF\x02\0\0\0\0\0\0\0".to_vec(), chunk(b"JSON", json.as_bytes()), chunk(b"BIN\0", &data)].concat()
}

/// Object 2 is made of `component`, and another entry holds the block as object 1.
fn three_mf(component: &str) -> Vec<u8> {
    let vertices = corners().map(|Vec3 { x, y, z }| format!(r#"<vertex x="{x}" y="{y}" z="{z}"/>"#)).concat();
    let triangles =
        String::from_iter(faces().map(|[a, b, c]| format!(r#"<triangle v1="{a}" v2="{b}" v3="{c}"/>"#)));
    let object = format!(
        r#"<model><resources><object id="1"><mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles>
        </mesh></object></resources></model>"#
    );
    let root = format!(
        r#"<model unit="centimeter"><resources><object id="2"><components><component {component}/></components></object>
        </resources><build><item objectid="2"/><item objectid="2" transform="2 0 0 0 2 0 0 0 2 9 0 0"/></build></model>"#
    );
    let rels = r#"<Relationships><Relationship Target="/3D/Main%20file.model" Type="2013/01/3dmodel"/></Relationships>"#;
    let entries = [("_rels/.rels", rels), ("3D/Main file.model", &root), ("3D/Objects/a.model", &object)];
    zip(&entries.map(|(name, text)| Entry::uncompressed(name, text.as_bytes())))
}

const TENTH: &str = r#"p:path="/3D/Objects/a.model" objectid="1" transform=".1 0 0 0 .1 0 0 0 .1 0 0 0""#;
const NESTED: &str = r#"[{"scale":[2,2,2],"children":[1]},{"mesh":0,"translation":[1,0,0]}]"#;

#[test]
fn stl_and_obj_give_one_solid() {
    for file in [binary_stl(&block()), text_stl().into(), obj().into()] {
        assert_eq!(only_part(file).solid, block().solid());
    }
    assert_volume(&block().solid(), VOLUME_MM3);
}

#[test]
fn a_glb_is_placed_by_its_nodes_with_z_up() {
    let (low, high) = Mesh::read(&glb(NESTED, "")).unwrap().bounds();
    assert!(low.abs_diff_eq(vec3(2.0, -20.0, 0.0), 1e-3) && high.abs_diff_eq(vec3(62.0, 0.0, 40.0), 1e-3));
}

#[test]
fn a_3mf_gives_each_item_in_millimetres() {
    let [large, small] = &parts_of(three_mf(TENTH)).parts[..] else { panic!("not two parts") };
    assert_volume(&large.solid, 8.0 * VOLUME_MM3);
    assert_volume(&small.solid, VOLUME_MM3);
    assert!(large.solid.contains(vec3(91.0, 1.0, 1.0)));
}

#[test]
fn shells_that_touch_are_one_object_even_beside_a_distant_one() {
    let overlapping = with(with(block(), 1.0, vec3(15.0, 0.0, 0.0)), 0.1, Vec3::ONE);
    let solids = with(with(overlapping, 0.5, vec3(0.0, 22.0, 0.0)), 0.2, Vec3::splat(1e5)).solids();
    assert_eq!(solids.len(), 3);
    solids
        .iter()
        .zip([1.5, 0.125, 0.008])
        .for_each(|(solid, share)| assert_volume(solid, share * VOLUME_MM3));
}

#[test]
fn holes_and_flipped_faces_do_not_empty_a_mesh() {
    let (mut open, mut flipped) = (block(), block());
    open.triangles.drain(..2);
    flipped.triangles.iter_mut().step_by(3).for_each(|triangle| triangle.swap(0, 1));
    assert_volume(&open.solid(), VOLUME_MM3);
    assert_volume(&flipped.solid(), VOLUME_MM3);
}

#[test]
fn a_sheet_thinner_than_a_cell_is_kept() {
    let solid = block().transformed(Affine3A::from_scale(vec3(1.0, 1.0, 0.001))).solid();
    assert_eq!((solid.dims().z, solid.count() / 1000), (1, solid.dims().element_product() as usize / 1000));
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let stl = binary_stl(&block());
    let mut bomb = three_mf(TENTH);
    let record = bomb.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    bomb[record + 27] = 0x7F;
    assert!(Mesh::read(&bomb).unwrap_err().to_string().contains("limit of 512 MiB"));
    for (file, cause) in [
        (Vec::new(), "empty"),
        (stl[..300].to_vec(), "holds 4 triangles and states 12"),
        (binary_stl(&Mesh::default()), "no triangles"),
        (binary_stl(&with(block(), f32::NAN, Vec3::ZERO)), "not a number"),
        (text_stl().as_bytes()[..300].to_vec(), "STL file is damaged"),
        ((obj() + "f 1 2 99\n").into(), "OBJ file is damaged"),
        (glb(NESTED, r#","uri":"other.bin""#), "outside its own buffer"),
        (glb(r#"[{"children":[0]}]"#, ""), "contain themselves"),
        (three_mf(r#"objectid="2""#), "contain themselves"),
        (three_mf(r#"objectid="7""#), "object 7 is missing"),
        (zip(&[Entry::uncompressed("notes.txt", b"hello")]), "ZIP archive"),
    ] {
        let message = read_parts(&file[..]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn volume_is_the_same_in_any_pose_and_unit(angles in [0.0..6.3_f32, 0.0..6.3, 0.0..6.3], power in -4..4) {
        let (scale, turn) = (10_f32.powi(power), Quat::from_euler(EulerRot::XYZ, angles[0], angles[1], angles[2]));
        let pose = Affine3A::from_scale_rotation_translation(vec3(-scale, scale, scale), turn, SIZE * scale);
        assert_volume(&block().transformed(pose).solid(), VOLUME_MM3 * scale.powi(3));
    }

    #[test]
    fn a_damaged_file_is_refused_or_gives_cells(format in 0..5_usize, edits in prop::collection::vec(any::<(usize, u8)>(), 1..4)) {
        let mut file = [binary_stl(&block()), text_stl().into(), obj().into(), glb(NESTED, ""), three_mf(TENTH)][format].clone();
        for (place, byte) in edits {
            let length = file.len();
            file[place % length] = byte;
        }
        prop_assert!(Mesh::read(&file).ok().is_none_or(|mesh| mesh.solid().count() > 0));
    }
}
