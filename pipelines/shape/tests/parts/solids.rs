use glam::{IVec3, UVec3, Vec3};
use layerguard_shape::Solid;
use proptest::prelude::*;

proptest! {
    #![proptest_config(crate::cases(64))]

    #[test]
    fn cells_and_surface_agree_with_single_cells(dims in [1..200_u32, 1..6, 1..6], seed in 1..999_u32, gaps in 2..40_u32) {
        let is_filled = |cell: UVec3| !(cell.dot(UVec3::new(7, 131, 977)) * seed / 13).is_multiple_of(gaps);
        let solid = Solid::from_cells(Vec3::NEG_ONE, 0.5, dims.into(), is_filled);
        let all = (0..dims[2]).flat_map(|z| (0..dims[1]).flat_map(move |y| (0..dims[0]).map(move |x| UVec3::new(x, y, z))));
        let cells = Vec::from_iter(all.filter(|&cell| is_filled(cell)));
        let is_bare = |cell: &UVec3| {
            IVec3::AXES.iter().flat_map(|&axis| [axis, -axis]).any(|step| !solid.is_filled(cell.as_ivec3() + step))
        };
        prop_assert!(solid.cells().eq(cells.iter().copied()) && solid.count() == cells.len());
        prop_assert!(solid.surface().eq(cells.iter().copied().filter(is_bare)));
        prop_assert!(cells.iter().all(|&cell| solid.contains(solid.centre(cell))));
    }
}
